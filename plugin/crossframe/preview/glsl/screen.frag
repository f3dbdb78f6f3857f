// The whole window: the picture over a checkerboard, the bar below it and a notice at the top. All in window pixels.
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D bar;
layout(binding = 2) uniform sampler2D notice;
uniform vec4 area;      // left, bottom, width and height of the picture
uniform int square;     // of the checkerboard
uniform float played;   // how much of the bar is lit
uniform int noticeFrom; // its lowest row
uniform vec3 noticeColour;
layout(location = 0) out vec4 colour;

vec3 texel(ivec2 at, vec3 behind) {
    return displayed(texelFetch(picture, clamp(at, ivec2(0), textureSize(picture, 0) - 1), 0), behind);
}

// Enlarged pixels stay sharp, and a reduced picture is averaged.
vec3 shown(vec2 corner) {
    ivec2 tile = ivec2(corner) / square;
    vec3 behind = vec3(((tile.x + tile.y) & 1) == 0 ? 0.4 : 0.6), sum = vec3(0.0);
    vec2 scale = vec2(textureSize(picture, 0)) / area.zw;
    ivec2 taps = clamp(ivec2(ceil(scale - 1e-4)), 1, 4);
    for (int y = 0; y < taps.y; y++)
        for (int x = 0; x < taps.x; x++)
            sum += texel(ivec2((corner + (vec2(x, y) + 0.5) / vec2(taps)) * scale), behind);
    return sum / float(taps.x * taps.y);
}

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy), barSize = textureSize(bar, 0);
    vec2 corner = vec2(at) - area.xy;
    vec3 c = vec3(0.08);
    if (at.y < barSize.y) {
        c = gl_FragCoord.x < played * float(barSize.x) ? vec3(0.16, 0.27, 0.42) : vec3(0.16);
        c = mix(c, vec3(0.92), texelFetch(bar, at, 0).r);
    } else {
        if (all(greaterThanEqual(corner, vec2(0.0))) && all(lessThan(corner, area.zw))) c = shown(corner);
        if (at.y >= noticeFrom)
            c = mix(mix(c, noticeColour, 0.88), vec3(1.0), texelFetch(notice, at - ivec2(0, noticeFrom), 0).r);
    }
    colour = vec4(c, 1.0);
}
