//! What the administrator has said about adding nodes.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Purchasing {
    /// By node class. If there are any, a class that is left out is never added.
    pub prices: Vec<(String, f64)>,
    /// Demand for which nobody would add nodes.
    pub ignored_partitions: Vec<String>,
    pub ignored_qos: Vec<String>,
}
