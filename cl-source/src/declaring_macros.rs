//! Expands the calls of macros that declare types, so that their names can be found.
//!
//! A macro that has several definitions, or that an option defines, expands to its own name after
//! [`UNCERTAIN`].

use std::{borrow::Cow, mem};

use crate::{
    conditions::Conditionals,
    expand::expansions,
    lexer::{Token, TokenKind},
    macros::{Effect, Macros},
};

/// A name that has this in it was pasted from a macro whose value only the compiler knows.
pub(crate) const UNCERTAIN: &str = "__cl_uncertain_";

pub(crate) struct DeclaringMacros<'a> {
    macros: Macros,
    /// Each macro that declares a type, itself or through an earlier one, and whether it is like a
    /// function.
    declaring: Vec<(Cow<'a, str>, bool)>,
    /// The call that is being read.
    call: Vec<Token<'a>>,
    /// How many of its round brackets are open.
    depth: usize,
}

impl<'a> DeclaringMacros<'a> {
    pub(crate) fn new() -> Self {
        Self { macros: Macros::new(), declaring: vec![], call: vec![], depth: 0 }
    }

    /// `directive` has the tokens of `text`, from its `#`.
    pub(crate) fn follow(&mut self, directive: &[Token<'a>], text: &[u8]) {
        let ([hash, keyword, name, body @ ..], top) = (directive, &Conditionals::default()) else {
            return;
        };
        if keyword.text == "undef" {
            self.macros.record(&name.text, Effect::Undef, 0, top);
        } else if keyword.text == "define" {
            if let [Some(last), ..] = self.macros.candidates(&name.text, top)[..]
                && matches!(last.effect, Effect::Define(_))
            {
                return self.define_uncertain(&name.text);
            }
            let bytes = &text[hash.span.start..body.last().unwrap_or(name).span.end];
            self.macros.record(&name.text, Effect::Define(bytes.into()), 0, top);
            if body.iter().any(|it| {
                matches!(&*it.text, "typedef" | "struct" | "union" | "enum")
                    || self.takes_arguments(it).is_some()
            }) {
                let takes_arguments = body[0].text == "(" && !body[0].follows_space;
                self.declaring.push((name.text.clone(), takes_arguments));
            }
        }
    }

    /// Whether `token`, at the top level of the text, is for [`read`](Self::read).
    pub(crate) fn wants(&self, token: &Token) -> bool {
        !self.call.is_empty() || self.takes_arguments(token).is_some()
    }

    /// Gives nothing until a call is whole, and then what it stands for.
    pub(crate) fn read(&mut self, token: Token<'a>) -> Vec<Token<'a>> {
        let awaits_arguments = self.call.is_empty() && self.takes_arguments(&token) == Some(true);
        match &*token.text {
            "(" => self.depth += 1,
            ")" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.call.push(token);
        if awaits_arguments || self.depth > 0 {
            return vec![];
        }
        let call = mem::take(&mut self.call);
        self.expand(&call).unwrap_or(call)
    }

    /// `None` if it is too hard, or has a brace whose partner another macro may have.
    fn expand(&self, call: &[Token]) -> Option<Vec<Token<'a>>> {
        let top = Conditionals::default();
        let tokens = expansions(call, &self.macros, &top).pop()?.tokens;
        let count = |brace| tokens.iter().filter(|token| token.text == brace).count();
        let owned = |token: &Token| {
            let Token { kind, text, span, follows_space, in_directive } = token.clone();
            Token { kind, text: text.into_owned().into(), span, follows_space, in_directive }
        };
        (count("{") == count("}")).then(|| tokens.iter().map(owned).collect())
    }

    /// `None` for a token that is no declaring macro.
    fn takes_arguments(&self, token: &Token) -> Option<bool> {
        let mut declaring = self.declaring.iter().filter(|_| token.kind == TokenKind::Identifier);
        declaring.rfind(|(name, _)| *name == token.text).map(|&(_, takes)| takes)
    }

    pub(crate) fn define_uncertain(&mut self, name: &str) {
        let effect = Effect::Define(format!("#define {name} {UNCERTAIN}{name}").into());
        self.macros.record(name, effect, 0, &Conditionals::default());
        self.declaring.retain(|(known, _)| known != name);
    }
}
