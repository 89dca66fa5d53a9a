//! Puts the user's own OpenCL C in a program, so that its macros and pragmas apply to it alone.

use std::fmt::{self, Formatter};

use super::code::{Action, Body, Code, Step};
use crate::compute::{
    expr::{Operation, UserFunction},
    number::Type,
};

pub(super) const PRAGMAS: &str = include_str!("../kernels/pragmas.cl");

/// A user's function, with the types that it is called with.
#[derive(PartialEq)]
pub(super) struct Call<'a> {
    function: &'a UserFunction,
    operands: Vec<Type>,
    result: Type,
}

impl<'a> Call<'a> {
    /// The call that `step` makes, if any.
    pub(super) fn of(body: &Body, step: &'a Step) -> Option<Self> {
        let Action::Apply(Operation::User(function), operands) = &step.action else { return None };
        let operands = operands.iter().map(|&operand| body.steps[operand].ty).collect();
        Some(Self { function, operands, result: step.ty })
    }

    /// The function through which kernels make the call. Where that is defined, the user's macros
    /// still hold, and none of the kernels' own macros and variables can hide the user's name.
    pub(super) fn wrapper(&self) -> String {
        let result = if self.result.is_bool() { "bool" } else { self.result.c_name() };
        let operands: Vec<_> = self.operands.iter().map(|ty| ty.c_name()).collect();
        format!("compute_call_{}_{}_to_{result}", self.function.name, operands.join("_"))
    }

    fn write_wrapper(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let operands = self.operands.iter().enumerate();
        let (declared, passed): (Vec<_>, Vec<_>) = operands
            .map(|(n, ty)| (format!("{} compute_{n}", ty.c_name()), format!("compute_{n}")))
            .unzip();
        let (ty, name) = (self.result.c_name(), &self.function.name);
        let test = if self.result.is_bool() { " != 0" } else { "" };
        writeln!(f, "static inline {ty} {}({}) {{", self.wrapper(), declared.join(", "))?;
        writeln!(f, "    return ({name}({})){test};\n}}", passed.join(", "))
    }
}

/// Writes each source that `code` uses once, and the wrapper of each call.
pub(super) fn write(f: &mut Formatter<'_>, code: &Code) -> fmt::Result {
    let mut calls = Vec::new();
    for body in code.bodies() {
        for call in body.steps.iter().filter_map(|step| Call::of(body, step)) {
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
    }
    while let Some(&Call { function: UserFunction { name, source }, .. }) = calls.first() {
        let joined_lines = source.replace("\\\r\n", "").replace("\\\n", "");
        for word in possible_macros(&joined_lines) {
            writeln!(f, "#pragma push_macro(\"{word}\")")?;
        }
        // The empty line ends a last line that has a backslash.
        writeln!(f, "#line 1 \"{name}\"\n{source}\n\n#line 1 \"cl::compute\"")?;
        for call in calls.extract_if(.., |call| call.function.source == *source) {
            call.write_wrapper(f)?;
        }
        for word in possible_macros(&joined_lines) {
            writeln!(f, "#pragma pop_macro(\"{word}\")")?;
        }
        f.write_str(PRAGMAS)?;
    }
    Ok(())
}

/// The words on each line that may change a macro. Saving and restoring a word that is none does no
/// harm.
fn possible_macros(source: &str) -> impl Iterator<Item = &str> {
    let lines = source.lines().filter(|line| line.contains("define") || line.contains("undef"));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}
