// Stands before the user's vertex shader, whose `main` is `cf_main` and whose attributes CF_FETCH sets.
uniform float cf_point_size;
int cf_VertexID;
void cf_main();

void main() {
    uint cf_primitive = uint(gl_VertexID / CF_CORNERS);
    gl_Position = CF_NOWHERE;
    gl_PointSize = cf_point_size;
    if (!cf_exists(cf_primitive)) return;
    uint cf_at = cf_vertex(cf_primitive, uint(gl_VertexID % CF_CORNERS));
    cf_VertexID = int(cf_at);
    CF_FETCH
    cf_main();
}
