# Three clips with a crossfade and a slide, and music that fades out with them. To use your own:
#   crossframe render examples/edits/reel.yaml --set a.path=first.mp4 --set song.path=song.mp3
nodes:
  a: {type: read, path: media/hills.mp4}
  b: {type: read, path: media/shoal.mp4}
  c: {type: read, path: media/pool.mp4}
  cut:
    type: sequence
    inputs: [a, b, c]
    fit: cover
    transition: [{name: fade, duration: 1}, {name: slide, duration: 0.5}]
  song: {type: read, path: media/song.m4a}
  bed: {type: sound, input: song, fade_out: 1}
  out: {type: write, input: cut, path: out/reel.mp4, audio_from: bed, loudness: -16}
tests:
  cut: {frames: [60], set: {cut.size: 256x144}}
