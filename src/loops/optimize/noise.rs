//! Tells a gain from noise.

use std::str::FromStr;

/// A candidate that is no better after this many runs is not measured further.
const EARLY: usize = 3;

/// How often Verify runs for one measurement.
#[derive(Clone, Copy)]
pub struct Noise {
    runs: usize,
    /// Enough, as long as the metric has never varied.
    steady_runs: usize,
}

impl FromStr for Noise {
    type Err = ();

    fn from_str(text: &str) -> Result<Noise, ()> {
        match text.to_ascii_lowercase().as_str() {
            "low" => Ok(Noise { runs: 3, steady_runs: 2 }),
            "medium" => Ok(Noise::MEDIUM),
            "high" => Ok(Noise { runs: 21, steady_runs: 7 }),
            _ => Err(()),
        }
    }
}

fn quantile(samples: &[f64], part: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let at = part * sorted.len().saturating_sub(1) as f64;
    let [low, high] = [at.floor(), at.ceil()].map(|index| sorted.get(index as usize).copied().unwrap_or(0.0));
    low + (high - low) * at.fract()
}

pub fn median(samples: &[f64]) -> f64 {
    quantile(samples, 0.5)
}

/// The interquartile range, which one outlier does not move.
pub fn spread(samples: &[f64]) -> f64 {
    quantile(samples, 0.75) - quantile(samples, 0.25)
}

/// Without the error of binary fractions: 0.3 - 0.2 is 0.1.
pub fn difference(a: f64, b: f64) -> f64 {
    let digits = (14 - a.abs().max(b.abs()).log10().floor().clamp(-300.0, 14.0) as i32) as usize;
    format!("{:.digits$}", a - b).parse().unwrap_or(a - b) + 0.0
}

impl Noise {
    pub const MEDIUM: Noise = Noise { runs: 11, steady_runs: 4 };

    /// `best` is empty while the baseline is measured.
    pub fn has_enough(self, samples: &[f64], best: &[f64], sign: f64) -> bool {
        let is_steady = |samples: &[f64]| samples.windows(2).all(|pair| pair[0] == pair[1]);
        let is_no_better = !best.is_empty() && sign * (median(samples) - median(best)) <= 0.0;
        samples.len() >= self.runs
            || (samples.len() >= self.steady_runs && is_steady(samples) && is_steady(best))
            || (samples.len() >= EARLY && is_no_better)
    }
}

/// Why `samples` are not to be kept in place of `best`.
pub fn objection(samples: &[f64], best: &[f64], sign: f64, min_delta: f64) -> Option<String> {
    let (gain, spread) =
        (sign * difference(median(samples), median(best)), f64::midpoint(spread(samples), spread(best)));
    match gain {
        _ if gain <= 0.0 => Some("no gain".to_owned()),
        _ if gain <= min_delta => Some(format!("the gain is not beyond Min-Delta, {min_delta}")),
        _ if gain <= spread => Some(format!("the gain is within the spread of {spread:.4}")),
        _ => None,
    }
}

/// The one finite number that `output` consists of. Colours and a percent sign are let through.
pub fn number(output: &str) -> Option<f64> {
    let plain = crate::base::exec::without_colours(output);
    plain.trim().trim_end_matches('%').trim_end().parse().ok().filter(|it: &f64| it.abs() < 1e300)
}
