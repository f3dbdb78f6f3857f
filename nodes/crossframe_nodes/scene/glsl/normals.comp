// Each vertex's normal in the world, for this frame's positions.
layout(local_size_x = 1024) in;

// The normal of a corner's triangle, weighted by its angle, so that how a face was split does not matter.
vec3 corner_normal(uint corner) {
    uint first = corner - corner % 3u;
    vec3 here = point(indices[corner]);
    vec3 next = unit(point(indices[first + (corner + 1u) % 3u]) - here);
    vec3 last = unit(point(indices[first + (corner + 2u) % 3u]) - here);
    return unit(cross(next, last)) * acos(clamp(dot(next, last), -1.0, 1.0));
}

void main() {
    uint number = gl_GlobalInvocationID.x;
    if (number >= uint(normals.length())) return;
    uvec2 ring = vertices[number].ring;
    vec3 sum = ring.x == ring.y ? parts[vertices[number].part].to_world * vertices[number].normal : vec3(0.0);
    for (uint at = ring.x; at < ring.y; at++) sum += corner_normal(ring_corners[at]);
    normals[number] = vec4(unit(sum), 0.0);
}
