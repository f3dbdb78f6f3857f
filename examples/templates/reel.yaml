# A vertical reel with blurred bars, a logo, an animated title, subtitles and music. Its layout holds at any size:
#   crossframe render examples/templates/reel.yaml --set size=1080x1920 --var title="My day"
vars: {title: A day outside}
size: 540x960
nodes:
  a: {type: read, path: ../edits/media/hills.mp4}
  b: {type: read, path: ../edits/media/shoal.mp4}
  c: {type: read, path: ../edits/media/pool.mp4}
  cut: {type: sequence, inputs: [a, b, c], transition: {name: fade, duration: 0.5s}}
  tall: {type: resize, input: cut, bars: blur, color: "#0004"}
  logo: {type: read, path: logo.svg, size: 16%x}
  marked: {type: composite, inputs: [tall, logo], anchor: top-right, margin: [5%, 3%]}
  title:
    type: text
    input: marked
    text: "${title}"
    style: sans-bold
    font_size: 6%
    max_lines: 1
    width: 86%
    shadow_blur: 0.6%
    position: {keyframes: {0: [50%, -5%], 1.2s: [50%, 23%]}, easing: spring}
    color: {keyframes: {1s: white, 2s: "#ffd75e"}}
  said: {type: subtitles, input: title, file: reel.srt, font_size: 3.4%, margin: [8%, 18%]}
  song: {type: read, path: ../edits/media/song.m4a}
  bed: {type: sound, input: song, fade_out: 1s}
  out: {type: write, input: said, path: out/reel.mp4, audio_from: bed, loudness: -16}
tests:
  said: {frames: [40], set: {size: 180x320}}
