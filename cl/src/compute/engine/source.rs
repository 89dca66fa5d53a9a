//! Writes a program's OpenCL C: definitions, the code of its expressions, and an algorithm's files.

use std::fmt::{self, Display, Formatter};

use super::{
    Recipe,
    code::{Action, Body, Code, Parameter, Step},
    user_source::{self, Call, PRAGMAS},
};
use crate::compute::{
    expr::Operation,
    number::{Class, Type},
};

/// A program's whole source.
pub(super) struct Source<'a>(pub(super) &'a Recipe<'a>, pub(super) &'a Code);

impl Display for Source<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(recipe, code) = *self;
        f.write_str(PRAGMAS)?;
        // The user's functions come before the macros below, which could change their meaning.
        user_source::write(f, code)?;
        for &(kernel, suffix) in recipe.template.kernels {
            writeln!(f, "#define {kernel} {}", recipe.kernel_name(suffix))?;
        }
        let tiling = recipe.tiling;
        let sizes = [
            ("SERIAL", tiling.serial.into()),
            ("GROUP", tiling.group),
            ("WARP", tiling.warp),
            ("ITEMS", tiling.items),
            ("STREAMS", tiling.streams),
        ];
        for (name, value) in sizes.iter().chain(recipe.defines) {
            writeln!(f, "#define {name} {value}")?;
        }
        write_parameters(f, &code.parameters)?;
        f.write_str(include_str!("../kernels/common.cl"))?;
        if let Some(item) = &code.item {
            write_expressions(f, code, item)?;
        }
        recipe.template.files.iter().try_for_each(|file| f.write_str(file))
    }
}

/// Defines `PARAMETERS`, which declares them, and `ARGUMENTS`, which passes them on.
fn write_parameters(f: &mut Formatter<'_>, parameters: &[Parameter]) -> fmt::Result {
    let (mut declared, mut passed) = (String::new(), String::new());
    for (n, parameter) in parameters.iter().enumerate() {
        let (declaration, argument) = match parameter {
            Parameter::Number => (format!(", ulong p{n}"), format!(", p{n}")),
            Parameter::Memory => (format!(", INPUT(p{n})"), format!(", p{n}, p{n}_offset")),
            Parameter::Stream => (
                format!(", ulong p{n}_key, ulong p{n}_low, ulong p{n}_high"),
                format!(", p{n}_key, p{n}_low, p{n}_high"),
            ),
        };
        declared += &declaration;
        passed += &argument;
    }
    writeln!(f, "#define PARAMETERS {declared}\n#define ARGUMENTS {passed}")
}

/// Writes what `tile.cl`, `operator.cl` and `scan.cl` say that they need.
fn write_expressions(f: &mut Formatter<'_>, code: &Code, item: &Body) -> fmt::Result {
    let value = item.steps[item.value].ty;
    writeln!(f, "#define VALUE {}", value.c_name())?;
    if let Some(tag) = item.tag.map(|tag| item.steps[tag].ty) {
        writeln!(f, "#define TAG {}\n#define VALUE_WORD {}", tag.c_name(), word(value.size()))?;
        writeln!(f, "#define ITEM_WORD {}", word(value.size().max(tag.size())))?;
    }
    if code.adds() {
        // Only unsigned integers are sure to wrap.
        let summand = if value.is_float() { value.c_name() } else { word(value.size()) };
        writeln!(f, "#define SUMMAND {summand}")?;
    }
    f.write_str(include_str!("../kernels/item.cl"))?;
    f.write_str(include_str!("../kernels/operations.cl"))?;
    if code.is_random() {
        f.write_str(include_str!("../kernels/philox.cl"))?;
    }
    write_evaluation(f, code, item)?;
    if let Some([result, identity]) = &code.operator {
        write_function(f, "combine_items(item_t a, item_t b", code, result)?;
        write_function(f, "identity_item(int unused", code, identity)?;
    }
    Ok(())
}

/// The elements at `i` are read outside the function that computes an item, so that four
/// neighbours can share one load, or one block of random bits.
fn write_evaluation(f: &mut Formatter<'_>, code: &Code, item: &Body) -> fmt::Result {
    let (mut declared, mut single, mut quads) = (String::new(), String::new(), String::new());
    let (mut lanes, mut aligned) = (String::new(), String::new());
    for (n, step) in item.steps.iter().enumerate() {
        if let Action::Element { parameter, at: None } = step.action {
            let (ty, read) = (step.ty.c_name(), reader(code, parameter));
            declared += &format!(", {ty} v{n}");
            single += &format!(", {read}({ty}, p{parameter}, i)");
            quads += &format!("    const {ty}4 v{n} = {read}4({ty}, p{parameter}, i);\n");
            lanes += &format!(", v{n}.s#");
            if code.parameters[parameter] == Parameter::Memory {
                aligned += &format!(" && IS_ALIGNED(READ({ty}, p{parameter}))");
            }
        }
    }
    writeln!(f, "#define INPUTS_ARE_ALIGNED (true{aligned})")?;
    write_function(f, &format!("compute_item(ulong i{declared}"), code, item)?;
    writeln!(f, "INLINE item_t evaluate_item(ulong i PARAMETERS) {{")?;
    writeln!(f, "    return compute_item(i{single} ARGUMENTS);\n}}")?;
    write!(f, "INLINE void evaluate_quad(item_t *items, ulong i PARAMETERS) {{\n{quads}")?;
    for lane in ["0", "1", "2", "3"] {
        let elements = lanes.replace('#', lane);
        writeln!(f, "    items[{lane}] = compute_item(i + {lane}{elements} ARGUMENTS);")?;
    }
    writeln!(f, "}}")
}

/// `head` is the function's name and its own parameters.
fn write_function(f: &mut Formatter<'_>, head: &str, code: &Code, body: &Body) -> fmt::Result {
    writeln!(f, "INLINE item_t {head} PARAMETERS) {{")?;
    for (n, step) in body.steps.iter().enumerate() {
        if let Some(formula) = formula(code, body, step) {
            writeln!(f, "    const {} v{n} = {formula};", step.ty.c_name())?;
        }
    }
    match body.tag {
        Some(tag) => writeln!(f, "    return MAKE_ITEM(v{}, v{tag});\n}}", body.value),
        None => writeln!(f, "    return v{};\n}}", body.value),
    }
}

/// `None` for a step whose value the function is given.
fn formula(code: &Code, body: &Body, step: &Step) -> Option<String> {
    let ty = step.ty.c_name();
    Some(match &step.action {
        Action::Number { parameter } => format!("as_{ty}(({})p{parameter})", word(step.ty.size())),
        Action::Scalar { parameter } => format!("LOAD({ty}, p{parameter}, 0)"),
        Action::Variable(name) => (*name).into(),
        &Action::Element { parameter, at } => {
            format!("{}({ty}, p{parameter}, v{})", reader(code, parameter), at?)
        }
        Action::Apply(operation, operands) => {
            let variables: Vec<_> = operands.iter().map(|step| format!("v{step}")).collect();
            let list = variables.join(", ");
            match operation {
                Operation::Infix(operator) => variables.join(&format!(" {operator} ")),
                Operation::BuiltIn(name) => format!("{name}({list})"),
                Operation::Macro(name) => format!("{name}({ty}, {list})"),
                Operation::Reinterpret => format!("as_{ty}({list})"),
                Operation::User(_) => format!("{}({list})", Call::of(body, step)?.wrapper()),
            }
        }
    })
}

/// The macro that gives an element of a parameter.
fn reader(code: &Code, parameter: usize) -> &'static str {
    if code.parameters[parameter] == Parameter::Stream { "RANDOM" } else { "LOAD" }
}

/// The unsigned type of `size` bytes.
fn word(size: usize) -> &'static str {
    Type::new(Class::Unsigned, size).c_name()
}
