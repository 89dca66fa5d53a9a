//! Prints every query of every platform and device, and the image formats.
//!
//! With `--raw` it prints one `CL_NAME value` a line, for other programs to read.

use std::{
    env,
    error::Error,
    io::{self, Write},
};

use cl::{
    Device, Platform,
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
