vec4 finish(ivec2 p, vec4 soft) { return STRAIGHT ? unpremultiply(soft) : soft; }
