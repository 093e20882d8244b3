//! Masks the parts of a JSON document that paths lead to.
//!
//! It works on the compact text that a message would have, so MySQL's binary JSON, its partial updates and MariaDB's text
//! all take one way. A path is lax, as in SQL/JSON: a key reaches into each element of an array, and `[0]` or `[*]` takes
//! what is no array for its only element. So a document whose shape differs a little from the expected one is masked too.

use std::borrow::Cow;

use super::text::after_string;
use crate::block::enclose;
use crate::escape::write_plain_string;
use crate::rule::PathStep;
use crate::{ColumnRule, Mask, MaskKey, PathRule};

/// Working space for paths.
#[derive(Debug, Default)]
pub(in crate::value) struct PathScratch {
    /// For each open container and the value at hand, how far each path that may still match has got.
    progress: Vec<Progress>,
    masked: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Progress {
    rule: usize,
    steps: usize,
}

/// How a value is reached from its container.
enum Edge<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

/// Appends `json`, which is valid, compact and of limited depth, under `rules`.
///
/// A document that is no container becomes `null`. It may be a string that holds JSON, or text that is not quite JSON.
pub(in crate::value) fn mask_paths(
    json: &[u8],
    rules: &[PathRule],
    key: &MaskKey,
    out: &mut Vec<u8>,
    scratch: &mut PathScratch,
) {
    scratch.progress.clear();
    scratch.progress.extend((0..rules.len()).map(|rule| Progress { rule, steps: 0 }));
    let start = out.len();
    let is_container = matches!(json.first(), Some(b'{' | b'['));
    let is_written = is_container && Masker { rest: json, rules, key, out, scratch }.value(0) == Some(true);
    if !is_written {
        out.truncate(start);
        out.extend_from_slice(b"null");
    }
}

struct Masker<'a> {
    rest: &'a [u8],
    rules: &'a [PathRule],
    key: &'a MaskKey,
    out: &'a mut Vec<u8>,
    scratch: &'a mut PathScratch,
}

impl<'a> Masker<'a> {
    /// Writes the next value, whose progress begins at `first`, and says whether it is kept.
    fn value(&mut self, first: usize) -> Option<bool> {
        let opening = *self.rest.first()?;
        self.take_empty_steps(first, opening == b'[');
        let rules = self.rules;
        let progress = &self.scratch.progress[first..];
        let matching = progress.iter().filter(|it| it.steps == rules[it.rule].steps.len());
        match matching.map(|it| &rules[it.rule].rule).reduce(ColumnRule::stricter) {
            Some(ColumnRule::Mask(mask)) => {
                let value = self.skip()?;
                self.write_masked(value, mask);
            }
            Some(_) => return self.skip().map(|_| false),
            None if !progress.is_empty() && matches!(opening, b'{' | b'[') => self.container(first, opening)?,
            None => {
                let value = self.skip()?;
                self.out.extend_from_slice(value);
            }
        }
        Some(true)
    }

    fn container(&mut self, first: usize, opening: u8) -> Option<()> {
        let brackets = if opening == b'{' { *b"{}" } else { *b"[]" };
        let own = first..self.scratch.progress.len();
        let start = self.out.len();
        self.rest = self.rest.get(1..)?;
        for index in 0.. {
            if let Some(rest) = self.rest.strip_prefix(&brackets[1..]) {
                self.rest = rest;
                break;
            }
            self.rest = self.rest.strip_prefix(b",").unwrap_or(self.rest);
            let entry = self.out.len();
            self.out.push(b',');
            let edge = if opening == b'{' { Edge::Key(self.key()?) } else { Edge::Index(index) };
            own.clone().for_each(|at| self.follow(self.scratch.progress[at], &edge, own.end));
            if !self.value(own.end)? {
                self.out.truncate(entry);
            }
            self.scratch.progress.truncate(own.end);
        }
        enclose(self.out, start, brackets);
        Some(())
    }

    /// Copies a key and its colon.
    fn key(&mut self) -> Option<Cow<'a, str>> {
        let key = self.skip()?;
        self.rest = self.rest.strip_prefix(b":")?;
        self.out.extend_from_slice(key);
        self.out.push(b':');
        text_of(key)
    }

    fn follow(&mut self, from: Progress, edge: &Edge<'_>, first: usize) {
        let steps = match (self.rules[from.rule].steps.get(from.steps), edge) {
            (Some(PathStep::Key(wanted)), Edge::Key(key)) if **wanted == **key => from.steps + 1,
            (Some(PathStep::Index(wanted)), Edge::Index(index)) if wanted == index => from.steps + 1,
            (Some(PathStep::AnyKey), Edge::Key(_)) | (Some(PathStep::AnyIndex), Edge::Index(_)) => from.steps + 1,
            (Some(PathStep::AnyDepth), _) | (Some(PathStep::Key(_) | PathStep::AnyKey), Edge::Index(_)) => from.steps,
            _ => return,
        };
        self.note(Progress { steps, ..from }, first);
    }

    /// Takes the steps that can stay at the value at hand.
    fn take_empty_steps(&mut self, first: usize, is_array: bool) {
        let mut at = first;
        while let Some(&progress) = self.scratch.progress.get(at) {
            let stays = match self.rules[progress.rule].steps.get(progress.steps) {
                Some(PathStep::AnyDepth) => true,
                Some(PathStep::Index(0) | PathStep::AnyIndex) => !is_array,
                _ => false,
            };
            if stays {
                self.note(Progress { steps: progress.steps + 1, ..progress }, first);
            }
            at += 1;
        }
    }

    fn note(&mut self, progress: Progress, first: usize) {
        if !self.scratch.progress[first..].contains(&progress) {
            self.scratch.progress.push(progress);
        }
    }

    fn write_masked(&mut self, value: &[u8], mask: &Mask) {
        // A part of a container's text could show what another path hides.
        let shows_part = matches!((value, mask), ([b'{' | b'[', ..], Mask::First(_) | Mask::Last(_)));
        let Some(text) = text_of(value).filter(|_| value != b"null" && !shows_part) else {
            return self.out.extend_from_slice(b"null");
        };
        let masked = &mut self.scratch.masked;
        masked.clear();
        mask.apply(&text, self.key, masked);
        match mask {
            Mask::Null | Mask::Integer(_) => self.out.extend_from_slice(masked.as_bytes()),
            _ => write_plain_string(self.out, masked),
        }
    }

    /// Passes over the next value or key, and returns it.
    fn skip(&mut self) -> Option<&'a [u8]> {
        let all = self.rest;
        let mut depth = 0_usize;
        loop {
            self.rest = match self.rest {
                [] | [b',' | b':' | b'}' | b']', ..] if depth == 0 => return Some(&all[..all.len() - self.rest.len()]),
                [] => return None,
                [b'"', ..] => after_string(self.rest)?,
                [byte, rest @ ..] => {
                    depth = depth + usize::from(matches!(byte, b'{' | b'[')) - usize::from(matches!(byte, b'}' | b']'));
                    rest
                }
            };
        }
    }
}

/// A string's content, or any other value's JSON.
fn text_of(value: &[u8]) -> Option<Cow<'_, str>> {
    match value {
        [b'"', ..] if value.contains(&b'\\') => serde_json::from_slice::<String>(value).ok().map(Cow::Owned),
        [b'"', bare @ .., b'"'] | bare => str::from_utf8(bare).ok().map(Cow::Borrowed),
    }
}
