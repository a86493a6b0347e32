//! What finds work, and changes nothing: proposals, rankings and reviews.

pub mod rank;
pub mod review;
pub mod suggest;
