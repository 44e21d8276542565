//! One named number, or a family of them.

#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub kind: MetricKind,
    /// Without the prefix, or a counter's suffix.
    pub name: &'static str,
    pub help: &'static str,
    pub samples: Vec<(Labels, f64)>,
}

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricKind {
    Counter,
    Gauge,
}

impl Metric {
    pub fn new(kind: MetricKind, name: &'static str, help: &'static str) -> Self {
        Self { kind, name, help, samples: Vec::new() }
    }

    pub fn by<'a, const N: usize>(
        self,
        labels: [&'static str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) -> Self {
        let label = |values: [&str; N]| labels.into_iter().zip(values.map(str::to_owned)).collect();
        Self { samples: samples.into_iter().map(|(values, value)| (label(values), value)).collect(), ..self }
    }

    pub fn is(self, value: f64) -> Self {
        Self { samples: vec![(Vec::new(), value)], ..self }
    }
}
