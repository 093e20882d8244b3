//! The fault storm: writes, DDL, cascades, big transactions and bootstraps run while every part fails, several at a time.
//!
//! A seed fixes the order of the faults and the statements. How they interleave is up to the machine.

mod audit;
mod family;
mod site;
mod traffic;

use std::fmt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::Kind;
pub use audit::Findings;
use site::{Fault, Part, Site};

/// Where the messages go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// Kafka, at least once.
    Kafka,
    /// Kafka, under `kafka_exactly_once`.
    ExactlyOnce,
    /// RocketMQ 5.
    RocketMq,
}

impl Destination {
    /// Every destination.
    pub const ALL: [Self; 3] = [Self::Kafka, Self::ExactlyOnce, Self::RocketMq];

    /// The name used on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kafka => "kafka",
            Self::ExactlyOnce => "exactly_once",
            Self::RocketMq => "rocketmq",
        }
    }
}

/// When a storm is over.
#[derive(Debug, Clone, Copy)]
pub enum Length {
    /// After this time.
    Time(Duration),
    /// Once each fault has struck that is over within seconds, which is all but silence and the broker's death.
    EachBriefFault,
}

/// One storm.
#[derive(Debug, Clone, Copy)]
pub struct Storm {
    /// Also picks GTIDs or file positions, and the state's store.
    pub seed: u64,
    /// The server.
    pub kind: Kind,
    /// The broker.
    pub destination: Destination,
    /// How long it lasts.
    pub length: Length,
}

/// What a storm did, and what it found.
#[derive(Debug)]
pub struct Report {
    /// How many faults struck.
    pub faults: usize,
    /// How the stream compares with the table.
    pub findings: Findings,
}

impl Storm {
    /// Runs it against the `rowtide` binary at `program`, telling `narrate` each step.
    ///
    /// # Panics
    /// If rowtide exits by itself, or does not catch up in the end.
    pub fn run(&self, program: &Path, mut narrate: impl FnMut(&str)) -> Report {
        let mut chance = fastrand::Rng::with_seed(self.seed);
        let ground = site::Ground::start(self);
        traffic::create_table(&ground.server);
        let mut site = Site::start(&ground, program, self);
        narrate(&site.describe());

        let (began, mut faults, mut deck) = (Instant::now(), 0, Vec::new());
        let (longest_pause, is_brief) = match self.length {
            Length::Time(_) => (Duration::from_secs(3), false),
            Length::EachBriefFault => (Duration::from_secs(1), true),
        };
        traffic::under_load(&ground.server, self.seed, site.takes_requests(), || {
            loop {
                match self.length {
                    Length::Time(time) if began.elapsed() >= time => break,
                    Length::EachBriefFault if faults > 0 && deck.is_empty() => break,
                    _ => {}
                }
                if deck.is_empty() {
                    deck.extend(
                        Fault::ALL.iter().filter(|fault| site.allows(**fault) && (fault.is_brief() || !is_brief)),
                    );
                    chance.shuffle(&mut deck);
                }
                // A part that stays down meets the next fault.
                for part in Part::ALL.into_iter().filter(|_| chance.bool()) {
                    site.heal(part);
                }
                thread::sleep(longest_pause.mul_f64(chance.f64()));
                let fault: Fault = deck.pop().expect("a fault");
                narrate(&format!("{:6.1} s  {fault:?}", began.elapsed().as_secs_f64()));
                site.inflict(fault);
                faults += 1;
                thread::sleep(longest_pause.mul_f64(chance.f64()));
                site.assert_no_exit();
            }
            Part::ALL.into_iter().for_each(|part| site.heal(part));
        });
        let table = traffic::read_table(&ground.server);
        let is_exact = self.destination == Destination::ExactlyOnce;
        let differences = site.await_copy();
        let mut findings = audit::compare(site.catch_up(), &table, is_exact);
        findings.flaws.extend(differences);
        Report { faults, findings }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Findings { messages, bootstrapped, repeated, flaws } = &self.findings;
        write!(out, "{} faults; {messages} messages, {bootstrapped} of them bootstrapped", self.faults)?;
        write!(out, " and {repeated} repeated; {} flaws", flaws.len())?;
        flaws.iter().take(10).try_for_each(|flaw| write!(out, "\n  {flaw}"))
    }
}
