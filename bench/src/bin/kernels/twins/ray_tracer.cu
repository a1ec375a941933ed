// Balls on a chequered floor, with shadows and mirrors: four rays for each pixel.

typedef struct { float x, y, z; } Vec3;
typedef struct __attribute__((aligned(16))) { Vec3 centre; float radius; Vec3 colour; float shine; } Ball;

#define NEAR 1e-3f
#define BOUNCES 5

DEVICE Vec3 vec(float x, float y, float z) { Vec3 v = {x, y, z}; return v; }
DEVICE Vec3 add(Vec3 a, Vec3 b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
DEVICE Vec3 sub(Vec3 a, Vec3 b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
DEVICE Vec3 scale(Vec3 a, float k) { return vec(a.x * k, a.y * k, a.z * k); }
DEVICE float inner(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE Vec3 unit(Vec3 a) { return scale(a, 1.0f / sqrtf(inner(a, a))); }

// The distance to the ball, or at most NEAR for a miss.
DEVICE float reach(GLOBAL const Ball *ball, Vec3 origin, Vec3 direction) {
    Vec3 offset = sub(ball->centre, origin);
    float middle = inner(offset, direction);
    float square = middle * middle - inner(offset, offset) + ball->radius * ball->radius;
    return square < 0.0f ? 0.0f : middle - sqrtf(square);
}

DEVICE Vec3 trace(GLOBAL const Ball *balls, uint count, Vec3 sun, Vec3 direction) {
    Vec3 origin = vec(0.0f, 1.5f, 0.0f);
    float weight = 1.0f;
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        int hit = -1;
        float nearest = 0.0f;
        for (uint i = 0; i < count; i++) {
            float t = reach(balls + i, origin, direction);
            if (t > NEAR && (hit < 0 || t < nearest)) {
                hit = i;
                nearest = t;
            }
        }
        Vec3 normal, colour;
        if (hit >= 0) {
            origin = add(origin, scale(direction, nearest));
            normal = unit(sub(origin, balls[hit].centre));
            if (balls[hit].shine > 0.0f) {
                direction = sub(direction, scale(normal, 2.0f * inner(direction, normal)));
                weight *= balls[hit].shine;
                continue;
            }
            colour = balls[hit].colour;
        } else if (direction.y < 0.0f) {
            origin = add(origin, scale(direction, -origin.y / direction.y));
            normal = vec(0.0f, 1.0f, 0.0f);
            float grey = (int)(floorf(origin.x) + floorf(origin.z)) & 1 ? 0.3f : 0.9f;
            colour = vec(grey, grey, grey);
        } else {
            return scale(vec(0.5f, 0.7f, 1.0f), weight);
        }
        float light = fmaxf(inner(normal, sun), 0.0f);
        for (uint i = 0; i < count; i++) {
            if (reach(balls + i, origin, sun) > NEAR) {
                light = 0.0f;
                break;
            }
        }
        return scale(colour, weight * (0.15f + light));
    }
    return vec(0.0f, 0.0f, 0.0f);
}

DEVICE uint channel(float sum) { return (uint)(sqrtf(fminf(sum * 0.25f, 1.0f)) * 255.0f); }

KERNEL ray_tracer(GLOBAL uint *restrict out, GLOBAL const Ball *restrict balls, uint count,
                  float sun_x, float sun_y, float sun_z, uint side) {
    uint x = X, y = Y;
    if (x >= side || y >= side) return;
    float step = 1.0f / (float)side;
    Vec3 sum = vec(0.0f, 0.0f, 0.0f);
    for (int ray = 0; ray < 4; ray++) {
        float u = ((float)x + (ray & 1 ? 0.75f : 0.25f)) * step;
        float v = ((float)y + (ray & 2 ? 0.75f : 0.25f)) * step;
        Vec3 direction = unit(vec(u - 0.5f, 0.3f - v, 1.0f));
        sum = add(sum, trace(balls, count, vec(sun_x, sun_y, sun_z), direction));
    }
    out[y * side + x] = channel(sum.x) | channel(sum.y) << 8 | channel(sum.z) << 16 | 255u << 24;
}
