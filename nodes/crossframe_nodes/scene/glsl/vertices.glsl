// The COUNT vertices as a picture, from its top left.

vec4 cf_pixel(vec2 pixel) {
    uint number = uint((CF_SIZE.y - 1 - int(pixel.y)) * CF_SIZE.x + int(pixel.x));
    return number < COUNT ? vec4(point(number), 1.0) : vec4(0.0);
}
