# A visualiser: a song's bands stand round a disc that beats with its drum. The video has the song, and its length:
#   crossframe render examples/edits/visualiser.yaml --set song.path=song.mp3
size: 640x360
nodes:
  song: {type: read, path: media/song.m4a}
  beat: {type: spectrum, input: song, bands: [[30, 120]], release: 0.15}
  tones: {type: spectrum, input: song, bands: 32, release: 0.25}
  ring:
    type: shader
    file: ring.glsl
    inputs: {bands: tones.bands}
    params: {drum: {expr: "beat.bands[0]"}}
  out: {type: write, input: ring, path: out/visualiser.mp4}
tests:
  ring: {frames: [92], set: {size: 320x180}}
