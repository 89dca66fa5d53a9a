//! The methods for one kernel.

use std::fmt::Write;

use super::{FIRST_STRUCT, docs};
use crate::read::{Element, Kernel, Kind};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Those that are no names even with `r#`.
const RESERVED: [&str; 5] = ["_", "crate", "self", "Self", "super"];

/// The names of a kernel's methods.
pub(super) struct Names {
    launch: String,
    command: String,
    kernel: String,
}

impl Names {
    /// Kernels' own names go first, so one called `sum_kernel` keeps that beside a `sum`.
    pub(super) fn of_all(kernels: &[Kernel]) -> Vec<Self> {
        let mut taken = ["build", "build_with", "program"].map(String::from).to_vec();
        let launches: Vec<_> = kernels.iter().map(|it| unique(&it.name, &mut taken)).collect();
        let names = |(kernel, launch): (&Kernel, _)| Self {
            launch,
            command: unique(&format!("{}_cmd", kernel.name), &mut taken),
            kernel: unique(&format!("{}_kernel", kernel.name), &mut taken),
        };
        kernels.iter().zip(launches).map(names).collect()
    }
}

/// A Rust identifier like `wanted`, with as many `_` after it as set it apart from those `taken`.
fn unique(wanted: &str, taken: &mut Vec<String>) -> String {
    let mut name = wanted.replace(|character: char| !character.is_alphanumeric(), "_");
    // The template has `__0` and the like for its parts.
    while taken.contains(&name)
        || RESERVED.contains(&&*name)
        || name.strip_prefix("__").is_some_and(|rest| rest.parse::<usize>().is_ok())
    {
        name.push('_');
    }
    taken.push(name.clone());
    if KEYWORDS.split(' ').any(|keyword| keyword == name) { format!("r#{name}") } else { name }
}

/// A parameter `N` beside a constant `N` of the user's would be a pattern that matches it. A function
/// hides the constant, and a parameter may hide a function.
pub(super) fn shadows(kernels: &[Kernel]) -> String {
    let mut names: Vec<_> =
        kernels.iter().flat_map(|it| parameter_names(it, &mut vec![])).collect();
    names.retain(|name| name.contains(char::is_uppercase));
    names.sort();
    names.dedup();
    names.iter().map(|name| format!("fn {name}() {{}}")).collect()
}

fn parameter_names(kernel: &Kernel, taken: &mut Vec<String>) -> Vec<String> {
    kernel.parameters.iter().flatten().map(|parameter| unique(&parameter.name, taken)).collect()
}

pub(super) fn methods(kernel: &Kernel, index: usize, names: &Names) -> String {
    let mut taken = vec![];
    let mut passed = parameter_names(kernel, &mut taken);
    let [queue, range, then] = ["queue", "range", "then"].map(|name| unique(name, &mut taken));
    let (mut declared, mut erased, mut forms) = (String::new(), String::new(), String::new());
    let mut tuple_form = "";
    let args = if let Some(parameters) = &kernel.parameters {
        for (at, (name, parameter)) in passed.iter().zip(parameters).enumerate() {
            let form = format!("_F{at}");
            let (rust_type, conversion) = rust_type(&parameter.kind, &form);
            if parameter.kind == Kind::Unknown {
                _ = write!(forms, "{form},");
            }
            _ = write!(declared, "{name}: {rust_type},");
            _ = write!(erased, "::cl::{conversion}::as_arg(&{name}),");
        }
        format!("::cl::__macros::arguments(move |{then}| {then}(&[{erased}]))")
    } else {
        passed.push("args".into());
        declared += "args: impl ::cl::KernelArgs<_F>";
        forms += "_F";
        tuple_form = "_F";
        "args".into()
    };

    let Names { launch, command, kernel: getter } = names;
    let (name, passed) = (&kernel.name, passed.join(","));
    let link = format!("[`{name}`](Self::{})", launch.trim_start_matches("r#"));
    let comment = match docs::markdown(&kernel.comment) {
        comment if comment.is_empty() => format!("Launches the kernel `{name}`."),
        comment => comment,
    };
    let launch_docs = format!(
        "{comment}\n\n```c\n{}\n```\n\n# Safety\nAs for `cl::Queue::launch`: with this range and \
         these arguments, the kernel stays within its memory and has no data races.",
        kernel.declaration
    );
    let command_docs = format!(
        "{link} as a command, for an event, a stream or a recording.\n\n# Safety\nAs for {link}, \
         each time that the command runs."
    );
    let getter_docs = format!("The kernel that {link} launches.");
    format!(
        "#[doc = {launch_docs:?}]
        #[inline]
        pub unsafe fn {launch}<{forms}>(
            &self, {queue}: &::cl::Queue, {range}: impl ::cl::IntoNdRange, {declared}
        ) -> ::cl::Result<()> {{
            {queue}.submit(unsafe {{ self.{command}({range}, {passed}) }}?)
        }}

        #[doc = {command_docs:?}]
        #[inline]
        pub unsafe fn {command}<{forms}>(
            &self, {range}: impl ::cl::IntoNdRange, {declared}
        ) -> ::cl::Result<::cl::cmd::Launch<'_, impl ::cl::KernelArgs<{tuple_form}>, {tuple_form}>> {{
            ::cl::Result::Ok(unsafe {{ ::cl::cmd::launch(self.{getter}()?, {range}, {args}) }})
        }}

        #[doc = {getter_docs:?}]
        #[inline]
        pub fn {getter}(&self) -> ::cl::Result<&::cl::Kernel> {{
            self.0.get({index}, {name:?})
        }}"
    )
}

/// The type of the method's parameter, and the trait that makes an `Arg` of it.
fn rust_type(kind: &Kind, form: &str) -> (String, &'static str) {
    let bounded = |name, element: &Option<Element>| {
        let element = element.as_ref().map_or("::cl::parameter::Unknown".into(), rust_element);
        (format!("impl ::cl::{name}<{element}>"), name)
    };
    let plain = match kind {
        Kind::Input(element) => return bounded("parameter::Input", element),
        Kind::Output(element) => return bounded("parameter::Output", element),
        Kind::Local(Some(element)) => &format!("::cl::Local<{}>", rust_element(element)),
        Kind::Local(None) => "::cl::Local<impl ::core::marker::Sized + 'static>",
        Kind::Value(element) => &rust_element(element),
        Kind::ReadImage => "&::cl::Image<impl ::core::marker::Sized>",
        Kind::WriteImage => "&mut ::cl::Image<impl ::core::marker::Sized>",
        Kind::Sampler => "&::cl::Sampler",
        Kind::Unknown => &format!("impl ::cl::KernelArg<{form}>"),
    };
    (plain.into(), "KernelArg")
}

fn rust_element(element: &Element) -> String {
    match element {
        Element::Number(name) => (*name).into(),
        Element::OfCl(name) => format!("::cl::types::{name}"),
        Element::Shared(index) => format!("__{}", FIRST_STRUCT + index),
    }
}
