//! What `cl` is meant to achieve on a row.

use std::fmt;

use crate::measure::Series;

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many times C's time.
    TimeOfC(f64),
    /// At most this many times the time of the contender `plain`.
    TimeOfPlain(f64),
    /// At least this share of C's speed.
    SpeedOfC(f64),
    /// At least this many times as fast as the better peer.
    TimesPeer(f64),
    /// At least this many times as fast as Rust's own algorithm on one thread.
    TimesRust(f64),
    /// At most 10% slower than the better peer.
    NotBehindPeer,
    /// At most this many seconds.
    Within(f64),
    NoAllocation,
    /// Ends within 3% or 50 µs of the driver's own wait.
    Prompt,
    /// Uses under 5% of a core.
    Asleep,
}

/// One of `cl`'s ways, and what it is compared with.
pub struct Comparison<'a> {
    pub ours: &'a Series,
    pub c: Option<f64>,
    pub peer: Option<f64>,
    rust: Option<f64>,
    pub plain: Option<f64>,
    /// C's time, if it also proves what `cl` does.
    pub c_with_proof: Option<f64>,
}

impl<'a> Comparison<'a> {
    /// One for each of `cl`'s ways.
    pub fn all(series: &'a [Series]) -> impl Iterator<Item = Self> {
        let seconds = |name| series.iter().find(|one| one.name == name).map(Series::seconds);
        let peers = ["opencl3", "ocl", "Boost.Compute", "PyOpenCL"];
        let peer = peers.into_iter().filter_map(seconds).reduce(f64::min);
        let (c, rust, plain) = (seconds("C"), seconds("Rust"), seconds("plain"));
        let c_with_proof = seconds("C with proof");
        series.iter().filter(|one| one.name.starts_with("cl")).map(move |ours| Self {
            ours,
            c,
            peer,
            rust,
            plain,
            c_with_proof,
        })
    }

    pub fn time_of_c(&self) -> Option<f64> {
        Some(self.ours.seconds() / self.c?)
    }

    pub fn times_peer(&self) -> Option<f64> {
        Some(self.peer? / self.ours.seconds())
    }

    pub fn allocations(&self) -> f64 {
        self.ours.median(|sample| sample.allocations)
    }

    pub fn cpu_share(&self) -> f64 {
        self.ours.median(|sample| sample.cpu_share)
    }

    pub fn meets(&self, target: Target) -> bool {
        let ours = self.ours.seconds();
        match target {
            Target::TimeOfC(times) => self.c.is_some_and(|c| ours <= c * times),
            Target::TimeOfPlain(times) => self.plain.is_some_and(|plain| ours <= plain * times),
            Target::SpeedOfC(share) => self.c.is_some_and(|c| ours * share <= c),
            Target::TimesPeer(times) => self.peer.is_some_and(|peer| ours * times <= peer),
            Target::TimesRust(times) => self.rust.is_some_and(|rust| ours * times <= rust),
            Target::NotBehindPeer => self.peer.is_some_and(|peer| ours <= peer * 1.1),
            Target::Within(seconds) => ours <= seconds,
            Target::NoAllocation => self.allocations() == 0.0,
            Target::Prompt => self.c.is_some_and(|c| ours - c <= (c * 0.03).max(50e-6)),
            Target::Asleep => self.cpu_share() < 0.05,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimeOfC(times) => write!(f, "<={times}x C"),
            Self::TimeOfPlain(times) => write!(f, "<={times}x plain"),
            Self::SpeedOfC(share) => write!(f, "{:.0}% of C", share * 100.0),
            Self::TimesPeer(times) => write!(f, "{times}x peer"),
            Self::TimesRust(times) => write!(f, "{times}x Rust"),
            Self::NotBehindPeer => f.write_str("peer+10%"),
            Self::Within(seconds) => write!(f, "<={}ms", seconds * 1e3),
            Self::NoAllocation => f.write_str("no allocation"),
            Self::Prompt => f.write_str("C+3%|50us"),
            Self::Asleep => f.write_str("<5% CPU"),
        }
    }
}
