//! A variant of a shader, and the expander that turns it into plain WGSL.
//!
//! Shader files are WGSL with two directives, each on a line of its own:
//!
//! - `#if NAME` ... `#else` ... `#end` keeps one branch, by whether a constant is not 0.
//! - `#unroll i NAME` ... `#end` repeats a block with `const i` from 0 up to a constant, so that
//!   arrays indexed by `i` stay in registers.

use std::fmt::Write;

/// WGSL files, and the `u32` constants that choose a variant of them. The entry point is `main`,
/// and bindings are numbered from 0 in group 0. The constant `F16` also enables that extension.
#[derive(Clone, Debug)]
pub struct Shader {
    pub(super) name: &'static str,
    parts: Vec<&'static str>,
    pub(super) constants: Vec<(&'static str, u32)>,
}

impl Shader {
    /// One `name` must always have the same `parts`: it is the key to compiled pipelines.
    pub fn new(name: &'static str, parts: &[&'static str]) -> Self {
        Self { name, parts: parts.to_vec(), constants: Vec::new() }
    }

    pub fn with(mut self, constant: &'static str, value: impl Into<u32>) -> Self {
        self.constants.push((constant, value.into()));
        self
    }

    pub(super) fn wgsl(&self) -> String {
        let mut out = String::new();
        if self.constants.contains(&("F16", 1)) {
            out += "enable f16;\n";
        }
        for (name, value) in &self.constants {
            writeln!(out, "const {name} = {value}u;").unwrap();
        }
        for part in &self.parts {
            out += &self.expand(&mut part.lines()).0;
        }
        out
    }

    /// Expands lines up to the `#else` or `#end` of the present block, and says if it was `#else`.
    fn expand(&self, lines: &mut std::str::Lines) -> (String, bool) {
        let mut out = String::new();
        while let Some(line) = lines.next() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["#else"] => return (out, true),
                ["#end"] => break,
                ["#if", name] => {
                    let (then, has_else) = self.expand(lines);
                    let otherwise = if has_else { self.expand(lines).0 } else { String::new() };
                    out += if self.value(name) != 0 { &then } else { &otherwise };
                }
                ["#unroll", index, count] => {
                    let body = self.expand(lines).0;
                    for i in 0..self.value(count) {
                        writeln!(out, "{{ const {index} = {i}u;\n{body}}}").unwrap();
                    }
                }
                _ => writeln!(out, "{line}").unwrap(),
            }
        }
        (out, false)
    }

    fn value(&self, word: &str) -> u32 {
        let constant = self.constants.iter().find(|(name, _)| *name == word).map(|&(_, value)| value);
        constant.or(word.parse().ok()).unwrap_or_else(|| panic!("{} has no constant {word}", self.name))
    }
}
