//! The generator: `cargo xtask regen` and `cargo xtask update`.
//!
//! No OpenCL name appears in it. Each special case is a row in `registry/`.

mod changes;
mod emit;
mod model;
mod output;
mod read;
mod resolve;
#[cfg(test)]
mod tests;

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};

use output::Output;
use read::{
    facts::Facts,
    pin::{self, Inputs, Request},
    upstream::Upstream,
};

/// The whole pipeline but its last step. Beside the files, it returns what needs a person's
/// attention: names that no row classifies, and rows that match nothing.
fn generate(root: &Path, inputs: &Inputs) -> Result<(Output, Vec<String>)> {
    let facts = Facts::read(root)?;
    let upstream = Upstream::parse(&inputs.xml)?;
    let declarations = read::c::translate(&upstream, &inputs.headers, &facts)?;

    let (model, findings) = resolve::resolve(&inputs.tag, &upstream, &declarations, &facts)?;

    Ok((emit::all(&model)?, [inputs.mismatches.clone(), findings].concat()))
}

/// `regen [--check] [--xml FILE] [--headers DIR]`
pub fn regen(root: &Path, arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments, &["--check", "--xml", "--headers"])?;
    let inputs = pin::inputs(root, &options.xml, &options.headers)?;
    let (output, findings) = generate(root, &inputs)?;
    if options.check {
        let problems = [output.differences(root)?, list(&findings)].concat();
        ensure!(problems.is_empty(), "the bindings do not match the registry\n\n{problems}");
    } else {
        output.write(root)?;
        print!("{}", list(&findings));
    }
    Ok(())
}

/// `update TAG [--headers-tag TAG] [--xml FILE] [--headers DIR]`
pub fn update(root: &Path, arguments: &[String]) -> Result<()> {
    print!("{}", move_pin(root, arguments)?);
    Ok(())
}

/// Returns the report to print.
fn move_pin(root: &Path, arguments: &[String]) -> Result<String> {
    let (tag, rest) = arguments.split_first().context("`update` needs a tag, such as v3.1.1")?;
    let mut options = Options::parse(rest, &["--headers-tag", "--xml", "--headers"])?;
    options.xml.tag = Some(tag.clone());
    let inputs = pin::inputs(root, &options.xml, &options.headers)?;
    let (output, findings) = generate(root, &inputs)?;

    let inventory = || fs::read_to_string(root.join(emit::INVENTORY)).unwrap_or_default();
    let before = inventory();
    output.write(root)?;
    fs::write(root.join(pin::PIN), &inputs.pin)?;
    let changes = changes::between(&before, &inventory());
    Ok(format!("The pin is now {tag}.\n{changes}{}", list(&findings)))
}

fn list(findings: &[String]) -> String {
    let lines: String = findings.iter().flat_map(|finding| ["  ", finding, "\n"]).collect();
    match findings.len() {
        0 => lines,
        count => format!("{count} to settle in registry/ (see docs/registry.md):\n{lines}"),
    }
}

#[derive(Debug, Default)]
struct Options {
    check: bool,
    xml: Request,
    headers: Request,
}

impl Options {
    fn parse(arguments: &[String], allowed: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        let mut arguments = arguments.iter();
        while let Some(option) = arguments.next() {
            let mut value = || arguments.next().with_context(|| format!("{option} needs a value"));
            match allowed.iter().find(|name| *name == option).copied() {
                Some("--check") => options.check = true,
                Some("--xml") => options.xml.path = Some(value()?.into()),
                Some("--headers") => options.headers.path = Some(value()?.into()),
                Some("--headers-tag") => options.headers.tag = Some(value()?.clone()),
                _ => bail!("unknown option `{option}`; there are {}", allowed.join(", ")),
            }
        }
        Ok(options)
    }
}
