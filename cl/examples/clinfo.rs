//! Prints every query of every platform and device, and the image formats.
//!
//! With `--raw` it prints one `CL_NAME value` a line, for other programs to read.

use std::{
    env,
    error::Error,
    io::{self, Write},
};

use cl::{
    Context, Device, KernelAccess, Platform,
    enums::MemObjectType,
    info::{Entry, Value},
};

fn main() -> Result<(), Box<dyn Error>> {
    let raw = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [flag] if flag == "--raw" => true,
        _ => return Err("usage: clinfo [--raw]".into()),
    };
    if Device::all()?.is_empty() {
        // This error says how to get a driver.
        Device::auto()?;
    }
    let mut text = String::new();
    for platform in Platform::all()? {
        text += &section(raw, &format!("Platform: {platform}"), &platform.report());
        let devices = platform.devices().inspect_err(|error| eprintln!("{platform}: {error}"));
        for device in devices.unwrap_or_default() {
            text += &section(raw, &format!("Device: {device}"), &device.report());
            match image_formats(&device, if raw { "" } else { "  " }) {
                Ok(lines) if raw || lines.is_empty() => text += &lines,
                Ok(lines) => text += &format!("Image formats: {device}\n{lines}\n"),
                Err(error) => eprintln!("{device}: {error}"),
            }
        }
    }
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn section(raw: bool, title: &str, entries: &[Entry]) -> String {
    if raw {
        entries.iter().flat_map(raw_lines).collect()
    } else {
        format!("{title}\n{}\n", entries.iter().map(readable).collect::<String>())
    }
}

fn raw_lines(entry: &Entry) -> Vec<String> {
    let Ok(value) = &entry.value else { return vec![] };
    [entry.name].iter().chain(entry.aliases).map(|name| format!("{name} {value}\n")).collect()
}

fn readable(entry: &Entry) -> String {
    let value = match &entry.value {
        Ok(Value::List(items)) if items.len() > 5 => {
            items.iter().map(|item| format!("\n      {item}")).collect()
        }
        Ok(value) => value.to_string(),
        Err(error) => format!("({error})"),
    };
    format!("  {:<56} {value}\n", entry.name)
}

/// A line for each kind of image and format, which says what kernels can do with it.
fn image_formats(device: &Device, indent: &str) -> cl::Result<String> {
    let context = Context::new(device)?;
    let mut lines = String::new();
    for kind in [
        MemObjectType::IMAGE1D,
        MemObjectType::IMAGE1D_BUFFER,
        MemObjectType::IMAGE1D_ARRAY,
        MemObjectType::IMAGE2D,
        MemObjectType::IMAGE2D_ARRAY,
        MemObjectType::IMAGE3D,
    ] {
        let read = context.image_formats(kind, KernelAccess::ReadOnly)?;
        let written = context.image_formats(kind, KernelAccess::WriteOnly)?;
        for format in read.iter().chain(written.iter().filter(|format| !read.contains(format))) {
            let access = match (read.contains(format), written.contains(format)) {
                (true, true) => "read write",
                (true, false) => "read",
                (false, _) => "write",
            };
            lines += &format!(
                "{indent}{kind} {} {} {access}\n",
                format.channel_order, format.channel_type
            );
        }
    }
    Ok(lines)
}
