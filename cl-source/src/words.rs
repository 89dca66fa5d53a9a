//! The words that a part of a text may have once its macros are expanded, in any branch.

use std::borrow::Cow;

use crate::macros::{BUCKETS, bucket};

/// A name, a number, `##`, `*` or `[`.
pub(crate) type Word<'a> = Cow<'a, str>;

/// One `#define`.
pub(crate) struct Definition<'a> {
    pub(crate) name: Word<'a>,
    pub(crate) words: Vec<Word<'a>>,
}

/// A set of words.
#[derive(Debug)]
pub struct Words<'a> {
    buckets: Vec<Vec<Word<'a>>>,
    /// Its words may be pasted together.
    pastes: bool,
    pub(crate) has_any: bool,
}

impl<'a> Words<'a> {
    /// `words`, and those of each macro that they may lead to.
    pub(crate) fn expanded(words: &[Word<'a>], macros: &[Definition<'a>]) -> Self {
        let mut set = Self::of(words);
        // Most macros use earlier ones, so this order takes few passes.
        set.grow(macros.iter().rev().collect(), &|set, definition| {
            let is_used = set.may_have(&definition.name);
            if is_used {
                definition.words.iter().for_each(|word| set.insert(word));
            }
            is_used
        });
        set
    }

    /// `words`, and the name of each macro that may lead to one of them.
    pub(crate) fn leading_to(words: &[&'a str], macros: &[Definition<'a>]) -> Self {
        let mut set = Self::of(&[]);
        words.iter().for_each(|&word| set.insert(&word.into()));
        set.grow(macros.iter().collect(), &|set, definition| {
            let leads = definition.words.iter().any(|word| set.contains(word));
            if leads {
                set.insert(&definition.name);
            }
            leads
        });
        set
    }

    /// Whether `word` is one of them, or may be pasted from them.
    #[must_use]
    pub fn may_have(&self, word: &str) -> bool {
        let has = |part: Option<&str>| part.is_some_and(|part| self.contains(part));
        let may_be_pasted = || {
            let first_end = (1..word.len()).find(|&end| has(word.get(..end)));
            first_end.is_some_and(|end| (end..word.len()).any(|start| has(word.get(start..))))
        };
        self.has_any || self.contains(word) || (self.pastes && may_be_pasted())
    }

    pub(crate) fn contains(&self, word: &str) -> bool {
        self.buckets[bucket(word)].iter().any(|known| known == word)
    }

    fn of(words: &[Word<'a>]) -> Self {
        let mut set = Self { buckets: vec![vec![]; BUCKETS], pastes: false, has_any: false };
        words.iter().for_each(|word| set.insert(word));
        set
    }

    /// Offers each macro to `take`, until it takes no more.
    fn grow(
        &mut self,
        mut macros: Vec<&Definition<'a>>,
        take: &dyn Fn(&mut Self, &Definition<'a>) -> bool,
    ) {
        loop {
            let before = macros.len();
            macros.retain(|definition| !take(self, definition));
            if macros.len() == before {
                return;
            }
        }
    }

    fn insert(&mut self, word: &Word<'a>) {
        self.pastes |= word == "##";
        if !self.contains(word) {
            self.buckets[bucket(word)].push(word.clone());
        }
    }
}
