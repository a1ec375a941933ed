// Copies or clears bytes at any offsets. A lane writes one word of the destination.

struct Span {
    // The first word that it touches, and the bytes of that word which come before it.
    first: u32,
    skip: u32,
    // The words that it touches, and the bytes of the last which come after it.
    words: u32,
    spare: u32,
    // The source's word and byte that fall at the start of the first word. The word may be -1.
    source_word: u32,
    source_byte: u32,
    // All ones to copy, and zero to clear.
    keep: u32,
    unused: u32,
}

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(1) @binding(0) var<uniform> span: Span;

// A word beyond either end gives only bytes that are masked away.
fn load(index: u32) -> u32 {
    return source[min(index, arrayLength(&source) - 1)];
}

@compute @workgroup_size(256)
fn bytes(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = id.y * groups.x * 256 + id.x;
    if index >= span.words {
        return;
    }
    var word = 0u;
    if span.keep != 0 {
        let shift = 8 * span.source_byte;
        word = load(span.source_word + index) >> shift;
        if shift != 0 {
            word |= load(span.source_word + index + 1) << (32 - shift);
        }
    }
    var mask = ~0u;
    if index == 0 {
        mask &= ~0u << (8 * span.skip);
    }
    if index == span.words - 1 {
        mask &= ~0u >> (8 * span.spare);
    }
    if mask != ~0u {
        word = (word & mask) | (destination[span.first + index] & ~mask);
    }
    destination[span.first + index] = word;
}
