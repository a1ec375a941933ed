//! The pull on a body of all the others.

use super::vector::Vec3;
use sortie::prelude::*;

/// Added to each squared distance, so that a body's pull on itself is zero.
const SOFTENING: f32 = 0.01;

#[device]
#[derive(Clone, Copy)]
pub struct Body {
    pub position: Vec3,
    pub mass: f32,
}

#[device]
impl Body {
    fn pull_at(&self, point: Vec3) -> Vec3 {
        let offset = self.position - point;
        let square = offset.dot(offset) + SOFTENING;
        offset * (self.mass / (square * square.sqrt()))
    }

    pub fn acceleration(&self, bodies: &[Body]) -> [f32; 3] {
        bodies
            .iter()
            .map(|other| other.pull_at(self.position))
            .fold(Vec3::ZERO, |sum, pull| sum + pull)
            .to_array()
    }
}
