//! Balls on a chequered floor, with shadows and mirrors: four rays for each pixel.

use super::vector::Vec3;
use sortie::prelude::*;
use sortie_bench::inputs::fraction;

/// A hit nearer than this is the surface that the ray just left.
const NEAR: f32 = 1e-3;
const BOUNCES: usize = 5;
const EYE: Vec3 = Vec3::new(0.0, 1.5, 0.0);
const SKY: Vec3 = Vec3::new(0.5, 0.7, 1.0);
const OFFSETS: [(f32, f32); 4] = [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)];

#[device]
#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[device]
enum Finish {
    Paint(Vec3),
    Mirror { shine: f32 },
}

#[device]
struct Hit {
    point: Vec3,
    normal: Vec3,
    finish: Finish,
}

#[device]
trait Solid {
    /// How far the ray goes before it meets the solid.
    fn reach(&self, ray: &Ray) -> Option<f32>;
    fn normal(&self, point: Vec3) -> Vec3;
    fn finish(&self, point: Vec3) -> Finish;

    fn hit(&self, ray: &Ray, distance: f32) -> Hit {
        let point = ray.origin + ray.direction * distance;
        Hit {
            point,
            normal: self.normal(point),
            finish: self.finish(point),
        }
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Ball {
    pub centre: Vec3,
    pub radius: f32,
    pub colour: Vec3,
    /// Zero for a painted ball.
    pub shine: f32,
}

#[device]
impl Solid for Ball {
    fn reach(&self, ray: &Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let middle = offset.dot(ray.direction);
        let square = middle * middle - offset.dot(offset) + self.radius * self.radius;
        if square < 0.0 {
            return None;
        }
        let distance = middle - square.sqrt();
        (distance > NEAR).then_some(distance)
    }

    fn normal(&self, point: Vec3) -> Vec3 {
        (point - self.centre).normalised()
    }

    fn finish(&self, _point: Vec3) -> Finish {
        if self.shine > 0.0 {
            Finish::Mirror { shine: self.shine }
        } else {
            Finish::Paint(self.colour)
        }
    }
}

#[device]
struct Floor;

#[device]
impl Solid for Floor {
    fn reach(&self, ray: &Ray) -> Option<f32> {
        (ray.direction.y < 0.0).then(|| -ray.origin.y / ray.direction.y)
    }

    fn normal(&self, _point: Vec3) -> Vec3 {
        Vec3::new(0.0, 1.0, 0.0)
    }

    fn finish(&self, point: Vec3) -> Finish {
        let square = (point.x.floor() + point.z.floor()) as i32;
        let grey = if square & 1 == 1 { 0.3 } else { 0.9 };
        Finish::Paint(Vec3::new(grey, grey, grey))
    }
}

/// The balls stand on the floor, so one that the ray meets hides it.
#[device]
fn first_hit(balls: &[Ball], ray: &Ray) -> Option<Hit> {
    let mut nearest: Option<(&Ball, f32)> = None;
    for ball in balls {
        if let Some(distance) = ball.reach(ray)
            && nearest.is_none_or(|(_, least)| distance < least)
        {
            nearest = Some((ball, distance));
        }
    }
    match nearest {
        Some((ball, distance)) => Some(ball.hit(ray, distance)),
        None => Some(Floor.hit(ray, Floor.reach(ray)?)),
    }
}

#[device]
fn trace(balls: &[Ball], sun: Vec3, direction: Vec3) -> Vec3 {
    let mut ray = Ray {
        origin: EYE,
        direction,
    };
    let mut weight = 1.0;
    for _ in 0..BOUNCES {
        let Some(hit) = first_hit(balls, &ray) else {
            return SKY * weight;
        };
        ray.origin = hit.point;
        match hit.finish {
            Finish::Mirror { shine } => {
                ray.direction = ray.direction - hit.normal * (2.0 * ray.direction.dot(hit.normal));
                weight *= shine;
            }
            Finish::Paint(colour) => {
                ray.direction = sun;
                let shaded = balls.iter().any(|ball| ball.reach(&ray).is_some());
                let light = if shaded { 0.0 } else { hit.normal.dot(sun) };
                return colour * (weight * (0.15 + light.max(0.0)));
            }
        }
    }
    Vec3::ZERO
}

/// The red, green, blue and alpha of a pixel of a square picture.
#[device]
pub fn pixel(balls: &[Ball], sun: Vec3, side: usize, x: usize, y: usize) -> [u8; 4] {
    let step = 1.0 / side as f32;
    let sum = OFFSETS
        .iter()
        .map(|&(dx, dy)| ((x as f32 + dx) * step, (y as f32 + dy) * step))
        .map(|(u, v)| trace(balls, sun, Vec3::new(u - 0.5, 0.3 - v, 1.0).normalised()))
        .fold(Vec3::ZERO, |sum, colour| sum + colour);
    let channel = |sum: f32| ((sum * 0.25).min(1.0).sqrt() * 255.0) as u8;
    [channel(sum.x), channel(sum.y), channel(sum.z), u8::MAX]
}

pub fn random_point(index: usize) -> Vec3 {
    let [x, y, z] = std::array::from_fn(|axis| fraction(3 * index + axis));
    Vec3::new(x, y, z)
}

/// A ball of a four-by-four field. Every third is a mirror.
pub fn ball(index: usize) -> Ball {
    let radius = 0.3 + 0.3 * fraction(index);
    let (column, row) = ((index % 4) as f32, (index / 4) as f32);
    Ball {
        centre: Vec3::new(1.3 * column - 1.95, radius, 4.0 + 1.5 * row),
        radius,
        colour: random_point(index),
        shine: if index.is_multiple_of(3) { 0.8 } else { 0.0 },
    }
}
