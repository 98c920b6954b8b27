//! Takes batches of queries through the trees of a reference.

use std::io::Write;

use super::matches::{self, Expansion};
use super::pages::{self, Page};
use super::sampled::SampledWords;
use super::spool::Spool;
use super::{Mode, Options};
use crate::engine::{Cost, Engine, Pass};
use crate::error::{Error, Result};
use crate::format::mummer::Report;
use crate::index::suffix_tree::{LONGEST_TEXT, Match, Sequences, SuffixTree};
use crate::kernel::tree_walk::{Goal, LETTER_COST, Rules, TreeWalk};

/// A GPU with room for less than this is not worth the passes over the queries.
const SHORTEST_PAGE: usize = 4096;
/// The tree of a shorter reference is built in no time, and can use a GPU.
pub(super) const SHORTEST_SAMPLED: usize = 100_000;

pub(super) struct Search<'a> {
    engine: &'a Engine,
    reference: &'a Sequences,
    options: &'a Options,
    pages: Vec<Page>,
    pub rules: Rules,
    report: Report<'a>,
}

impl<'a> Search<'a> {
    /// `cost` is that of one pass over the queries.
    pub fn new(engine: &'a Engine, reference: &'a Sequences, options: &'a Options, cost: Cost) -> Self {
        // Each page is a pass over the queries, and the pages depend on whether a GPU is used.
        engine.prepare(cost * reference.len().div_ceil(LONGEST_TEXT) as u64);
        let wanted = options.page_length.clamp(1, LONGEST_TEXT).min(reference.len());
        let longest = engine.part_size(wanted, |gpu| SuffixTree::longest_text_on(gpu).max(SHORTEST_PAGE));
        let pages = pages::cut(reference, longest, options.min_length);
        engine.count("pages", pages.len());
        engine.expect(cost * pages.len() as u64);
        let goal = match options.mode {
            Mode::All => Goal::Seeds,
            _ if pages.len() > 1 => Goal::Longest,
            _ => Goal::Unique,
        };
        let rules = Rules::new(goal, options.min_length);
        let report = Report::new(reference, options.strands, options.columns);
        Self { engine, reference, options, pages, rules, report }
    }

    /// Writes the report.
    pub fn run(&self, batches: impl Iterator<Item = Result<Sequences>>, out: &mut dyn Write) -> Result<()> {
        self.find(batches, |queries, found| self.engine.timed("printing", || self.print(queries, found, out)))
    }

    /// Takes the queries through each page in turn. With one page they stream. With more, they and
    /// their matches so far wait in temporary files, so that only one tree is in memory.
    pub fn find(
        &self,
        mut batches: impl Iterator<Item = Result<Sequences>>,
        mut sink: impl FnMut(&Sequences, &mut dyn Iterator<Item = Match>) -> Result<()>,
    ) -> Result<()> {
        if let Some(words) = self.sampled_words() {
            let seeds = |_: &Pass, queries: &Sequences| {
                self.engine.advance(queries.len() as u64 * LETTER_COST * self.pages.len() as u64);
                Ok(self.engine.timed("looking up words", || words.seeds(queries)))
            };
            let expand = |queries, seeds: Vec<_>| sink(&queries, &mut words.matches(&queries, &seeds));
            return self.engine.batches(batches, seeds, expand);
        }
        let mut spooled = None;
        if self.pages.len() > 1 {
            let spool = spooled.insert(Spool::new()?);
            batches.try_for_each(|queries| spool.push_sequences(&queries?))?;
        }
        let mut earlier: Option<Spool> = None;
        std::thread::scope(|threads| {
            let mut sorted = pages::sorted(threads, self.reference, &self.pages);
            while let Some((page, text)) =
                self.engine.timed("sorting suffixes", || sorted.next()).transpose()?
            {
                let build =
                    || SuffixTree::build(text, self.options.min_length, self.options.mode == Mode::All);
                let tree = self.engine.timed("building the tree", build)?;
                self.engine.count("bytes of tree", tree.texture_bytes());
                let batches = batches.by_ref().chain(spooled.iter().flat_map(Spool::sequences));
                let mut later = page.border.map(|_| Spool::new()).transpose()?;
                self.search_page(
                    page,
                    &tree,
                    batches,
                    earlier.as_ref(),
                    |queries, matches| match &mut later {
                        Some(spool) => spool.push(matches.map(|found| [found])),
                        None => sink(queries, matches),
                    },
                )?;
                earlier = later;
            }
            Ok(())
        })
    }

    /// The table that can stand in for the trees, if there is one.
    pub fn sampled_words(&self) -> Option<SampledWords<'a>> {
        let Options { mode, min_length, page_length, .. } = *self.options;
        let suits = mode == Mode::All
            && (SHORTEST_SAMPLED..=page_length.min(LONGEST_TEXT)).contains(&self.reference.len());
        suits
            .then(|| self.engine.timed("sampling words", || SampledWords::new(self.reference, min_length)))?
    }

    /// Gives each batch to `sink`, with its matches in this page and the `earlier` ones.
    fn search_page(
        &self,
        page: &Page,
        tree: &SuffixTree,
        batches: impl Iterator<Item = Result<Sequences>>,
        earlier: Option<&Spool>,
        mut sink: impl FnMut(&Sequences, &mut dyn Iterator<Item = Match>) -> Result<()>,
    ) -> Result<()> {
        let (reference, mut number) = (self.reference, 0);
        self.engine.batches(
            batches,
            |pass, queries| TreeWalk::new(tree, queries, &self.rules).hits(pass),
            |queries, hits| {
                let earlier = earlier.map(|spool| spool.map(number)).transpose()?.flatten();
                let earlier = earlier.as_deref().map_or(&[][..], bytemuck::cast_slice).iter().copied();
                number += 1;
                let mut found = hits.iter().map(|hit| matches::of_hit(tree, hit));
                match self.rules.goal {
                    Goal::Unique => sink(&queries, &mut found),
                    Goal::Longest => {
                        let found =
                            matches::merge(found, page.crossing_matches(reference, &queries).into_iter());
                        sink(&queries, &mut matches::longest(matches::merge(found, earlier)))
                    }
                    Goal::Seeds => {
                        let found = Expansion { reference, page, tree, queries: &queries }.matches(&hits);
                        sink(&queries, &mut matches::merge(found, earlier))
                    }
                }
            },
        )
    }

    fn print(
        &self,
        queries: &Sequences,
        found: impl Iterator<Item = Match>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let found = found.filter(matches::is_unique);
        let written = match self.options.mode {
            Mode::Unique => self.report.write(
                queries,
                matches::unique_in_query(queries, found.collect()).into_iter(),
                out,
            ),
            _ => self.report.write(queries, found, out),
        };
        written.map_err(Error::Output)
    }
}
