// One signature for all, so that each side needs one way to launch.
#define KERNEL(name) \
    kernel void name(global uint *out, global const uint *a, global const uint *b, \
                     uint p, uint q, uint r)

KERNEL(combine) {
    size_t i = get_global_id(0);
    out[i] = a[i] * p + b[i] * q + r;
}

KERNEL(accumulate) {
    size_t i = get_global_id(0);
    out[i] += a[i] * p + b[i] * q + r;
}

KERNEL(ramp) {
    size_t i = get_global_id(0);
    out[i] = i * p + r;
}

KERNEL(add_ramp) {
    size_t i = get_global_id(0);
    out[i] += i * p + r;
}

// Takes a time in proportion to p.
KERNEL(spin) {
    for (uint step = 0; step < p; step++)
        r = r * q + 1;
    out[0] = r;
}
