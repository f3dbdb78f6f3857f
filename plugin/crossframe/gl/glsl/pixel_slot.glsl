// One input as a slot of shared memory. Its name gets a type of its own, for which only these two functions exist:
// code that samples it in any other way does not compile, and gets a texture instead.
layout(binding = $unit) uniform samplerBuffer cf_buffer$unit;
struct cf_Slot$unit { int unused; };
const cf_Slot$unit $name = cf_Slot$unit(0);
vec4 cf_texelFetch(cf_Slot$unit source, ivec2 p, int level) {
    if (uint(p.x) >= ${width}u || uint(p.y) >= ${height}u) return vec4(0.0);
    return texelFetch(cf_buffer$unit, ($height - 1 - p.y) * $width + p.x).$swizzle;
}
ivec2 cf_textureSize(cf_Slot$unit source, int level) { return ivec2($width, $height); }
