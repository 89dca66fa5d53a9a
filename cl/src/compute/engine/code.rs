//! Flattens terms into straight-line code, and sets their numbers and memory aside as arguments.
//!
//! Expressions of one shape give equal [`Code`], so they share a kernel.

use smallvec::SmallVec;

use super::Arguments;
use crate::{
    base::{Error, ErrorKind, Result},
    compute::{
        expr::{Kind, MAX_OPERATIONS, Operation, Term, too_large},
        number::Type,
    },
};

/// What an algorithm has for each element: a value, and for some a tag such as its position.
#[derive(Clone)]
pub(crate) struct Item<'a> {
    pub(crate) value: Term<'a>,
    pub(crate) tag: Option<Term<'a>>,
}

/// An associative operator on items, with its identity.
pub(crate) struct Operator<'a> {
    /// The placeholders for the left and right operand in `result`.
    operands: [Item<'a>; 2],
    result: Item<'a>,
    identity: Item<'a>,
    /// Whether the operands may be swapped.
    pub(crate) commutes: bool,
}

/// The part of a kernel that comes from expressions.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Code {
    pub(super) parameters: Vec<Parameter>,
    /// Computes the item at an index.
    pub(super) item: Option<Body>,
    /// An operator's result, and its identity.
    pub(super) operator: Option<[Body; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameter {
    /// The bits of a number of any type.
    Number,
    Memory,
    /// Philox's key, and the two halves of its counter.
    Stream,
}

/// A function that gives an item. Steps and parameters are referred to by their position.
#[derive(Clone, PartialEq)]
pub(super) struct Body {
    pub(super) steps: Vec<Step>,
    pub(super) value: usize,
    pub(super) tag: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Step {
    pub(super) ty: Type,
    pub(super) action: Action,
}

#[derive(Clone, PartialEq)]
pub(super) enum Action {
    Number {
        parameter: usize,
    },
    Scalar {
        parameter: usize,
    },
    /// A variable of the function: `i`, or a part of an operand.
    Variable(&'static str),
    /// An element of memory or of a stream: at the index that a step gives, or else at `i`.
    Element {
        parameter: usize,
        at: Option<usize>,
    },
    Apply(Operation, SmallVec<[usize; 3]>),
}

/// [`Code`], with the arguments for its parameters.
#[derive(Default)]
pub(crate) struct Lowered<'a> {
    pub(crate) code: Code,
    pub(super) arguments: Arguments<'a>,
    /// The term that each parameter stands for.
    parameter_terms: SmallVec<[&'a Term<'a>; 8]>,
}

/// What a placeholder stands for.
#[derive(Clone, Copy)]
enum Meaning<'a> {
    Variable(&'static str),
    /// The memory that the kernel writes.
    Target(&'a Term<'a>),
}

/// Makes one [`Body`].
struct Lowering<'l, 'a> {
    lowered: &'l mut Lowered<'a>,
    placeholders: &'l [(usize, Meaning<'a>)],
    steps: Vec<Step>,
    /// The step that holds a term at an index.
    done: SmallVec<[(TermAt, usize); 16]>,
}

/// The id of a term, and the step that holds an index unless that is `i`.
type TermAt = (usize, Option<usize>);

impl<'a> From<Term<'a>> for Item<'a> {
    fn from(value: Term<'a>) -> Self {
        Self { value, tag: None }
    }
}

impl Item<'_> {
    fn placeholder(&self) -> Self {
        let like = |term: &Term<'_>| Term::leaf(term.ty(), None, Kind::Placeholder);
        Self { value: like(&self.value), tag: self.tag.as_ref().map(like) }
    }
}

impl<'a> Operator<'a> {
    /// The operator that `combine` builds. Its operands keep their order.
    pub(crate) fn new(
        identity: Item<'a>,
        combine: impl FnOnce(Item<'a>, Item<'a>) -> Item<'a>,
    ) -> Self {
        let operands = [identity.placeholder(), identity.placeholder()];
        let result = combine(operands[0].clone(), operands[1].clone());
        Self { operands, result, identity, commutes: false }
    }

    pub(crate) fn commutative(self) -> Self {
        Self { commutes: true, ..self }
    }
}

impl<'a> Lowered<'a> {
    /// The code that computes `item`.
    pub(crate) fn new(item: &'a Item<'a>) -> Result<Self> {
        Self::with_placeholders(item, &[])
    }

    /// The code that computes `item`, in which `placeholder` stands for the elements of `target`.
    pub(crate) fn updating(
        item: &'a Item<'a>,
        placeholder: &Term<'_>,
        target: &'a Term<'a>,
    ) -> Result<Self> {
        Self::with_placeholders(item, &[(placeholder.id(), Meaning::Target(target))])
    }

    /// Adds the code of `operator`.
    pub(crate) fn with_operator(mut self, operator: &'a Operator<'a>) -> Result<Self> {
        if operator.result.value.len().is_some() {
            let message = "an operator combines two single values, so it cannot use an array \
                           other than through `gather`";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let mut operands = SmallVec::<[_; 4]>::new();
        let names = [["VALUE_OF(a)", "TAG_OF(a)"], ["VALUE_OF(b)", "TAG_OF(b)"]];
        for (operand, [value, tag]) in operator.operands.iter().zip(names) {
            operands.push((operand.value.id(), Meaning::Variable(value)));
            operands.extend(operand.tag.as_ref().map(|term| (term.id(), Meaning::Variable(tag))));
        }
        let result = self.body(&operator.result, &operands)?;
        self.code.operator = Some([result, self.body(&operator.identity, &[])?]);
        Ok(self)
    }

    fn with_placeholders(item: &'a Item<'a>, meanings: &[(usize, Meaning<'a>)]) -> Result<Self> {
        let mut lowered = Self::default();
        lowered.code.item = Some(lowered.body(item, meanings)?);
        Ok(lowered)
    }

    fn body(&mut self, item: &'a Item<'a>, placeholders: &[(usize, Meaning<'a>)]) -> Result<Body> {
        let (steps, done) = (Vec::with_capacity(8), SmallVec::new());
        let mut lowering = Lowering { lowered: self, placeholders, steps, done };
        let value = lowering.step(&item.value, None)?;
        let tag = item.tag.as_ref().map(|tag| lowering.step(tag, None)).transpose()?;
        Ok(Body { steps: lowering.steps, value, tag })
    }

    /// The parameter for `term`, which is a number, memory or a stream.
    fn parameter(&mut self, term: &'a Term<'a>) -> usize {
        if let Some(known) = self.parameter_terms.iter().position(|it| it.is_same_input(term)) {
            return known;
        }
        let arguments = &mut self.arguments;
        self.code.parameters.push(match term.kind() {
            &Kind::Constant(bits) => {
                arguments.long(bits);
                Parameter::Number
            }
            &Kind::Length(len) => {
                arguments.len(len);
                Parameter::Number
            }
            Kind::Scalar(bytes) | Kind::Load(bytes) => {
                arguments.input(bytes);
                Parameter::Memory
            }
            &Kind::Random { key, counter } => {
                arguments.long(key).long(counter as u64).long((counter >> 64) as u64);
                Parameter::Stream
            }
            _ => unreachable!("this term is computed"),
        });
        self.parameter_terms.push(term);
        self.parameter_terms.len() - 1
    }
}

impl<'a> Lowering<'_, 'a> {
    /// The step that holds the element of `term` at the index in the step `at`, or else at `i`.
    fn step(&mut self, term: &'a Term<'a>, at: Option<usize>) -> Result<usize> {
        let at = term.len().and(at);
        let key = (term.id(), at);
        if let Some(&(_, step)) = self.done.iter().find(|(other, _)| *other == key) {
            return Ok(step);
        }
        let step = match term.kind() {
            Kind::Apply(operation, operands) => {
                let mut steps = SmallVec::new();
                for operand in operands {
                    steps.push(self.step(operand, at)?);
                }
                self.push(term, Action::Apply(operation.clone(), steps))
            }
            Kind::At { source, index } => {
                let index = self.step(index, at)?;
                self.step(source, Some(index))
            }
            _ => self.leaf(term, at),
        }?;
        self.done.push((key, step));
        Ok(step)
    }

    fn leaf(&mut self, term: &'a Term<'a>, at: Option<usize>) -> Result<usize> {
        term.check()?;
        let action = match (term.kind(), at) {
            (Kind::Index, Some(index)) => return Ok(index),
            (Kind::Index, None) => Action::Variable("i"),
            (Kind::Placeholder, _) => match (self.meaning(term)?, at) {
                (Meaning::Variable(name), _) => Action::Variable(name),
                (Meaning::Target(target), None) => return self.leaf(target, None),
                (Meaning::Target(_), Some(_)) => {
                    let message = "`update` cannot gather from the buffer that it is writing; \
                                   `eval` into a new one instead";
                    return Err(Error::new(ErrorKind::InvalidInput, message));
                }
            },
            (Kind::Constant(_) | Kind::Length(_), _) => {
                Action::Number { parameter: self.lowered.parameter(term) }
            }
            (Kind::Scalar(_), _) => Action::Scalar { parameter: self.lowered.parameter(term) },
            _ => Action::Element { parameter: self.lowered.parameter(term), at },
        };
        self.push(term, action)
    }

    fn meaning(&self, placeholder: &Term<'_>) -> Result<Meaning<'a>> {
        let found = self.placeholders.iter().find(|(id, _)| *id == placeholder.id());
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let message = "the closure of `update`, and an operator, can use their arguments only \
                           in the expression that they return";
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    fn push(&mut self, term: &Term<'_>, action: Action) -> Result<usize> {
        if self.steps.len() == MAX_OPERATIONS {
            return Err(too_large());
        }
        self.steps.push(Step { ty: term.ty(), action });
        Ok(self.steps.len() - 1)
    }
}

impl Code {
    pub(super) fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.item.iter().chain(self.operator.iter().flatten())
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.bodies().flat_map(|body| &body.steps)
    }

    /// Whether a step takes so many instructions that a kernel should not repeat it often.
    pub(super) fn has_long_steps(&self) -> bool {
        const SHORT: [&str; 5] = ["min", "max", "fabs", "fma", "popcount"];
        let is_long = |step: &Step| match &step.action {
            Action::Apply(Operation::BuiltIn(name), _) => !SHORT.contains(name),
            Action::Apply(Operation::Macro(name), _) => ["QUOTIENT", "REMAINDER"].contains(name),
            Action::Apply(Operation::User(_), _) => true,
            _ => false,
        };
        self.is_random() || self.steps().any(is_long)
    }

    /// Whether the operator is the plain sum of two numbers.
    pub(super) fn adds(&self) -> bool {
        use Operation::{Infix, Macro};
        let Some([result, _]) = &self.operator else { return false };
        let [a, b, sum] = &result.steps[..] else { return false };
        [a, b].iter().all(|step| matches!(step.action, Action::Variable(_)))
            && matches!(sum.action, Action::Apply(Infix("+") | Macro("WRAPPING_ADD"), _))
    }

    pub(super) fn is_random(&self) -> bool {
        self.parameters.contains(&Parameter::Stream)
    }

    /// How many steps may have a loop of their own.
    pub(super) fn loops(&self) -> usize {
        use Operation::{BuiltIn, User};
        let may_loop =
            |step: &&Step| matches!(step.action, Action::Apply(BuiltIn("fmod") | User(_), _));
        self.steps().filter(may_loop).count()
    }
}
