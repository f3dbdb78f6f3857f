# An animated title: keyframes and expressions on text, over drifting clouds.
#   crossframe render examples/effects/title.yaml --set name.text="YOUR TITLE"
size: 640x360
frames: 75
nodes:
  sky: {type: gradient, colors: ["#050818", "#1b1650", "#8a2a6b", "#ff8a4c"], stops: [0, 0.45, 0.8, 1], start: [0.5, 0], end: [0.5, 1]}
  clouds: {type: noise, kind: perlin, size: 160x180, scale: 40, octaves: 4, offset: [{expr: time * 6}, 0], phase: {expr: time * 0.2}}
  banks: {type: resize, input: clouds, size: 640x360, filter: bilinear}
  dusk: {type: composite, inputs: [sky, banks], mode: overlay}

  name: {type: text, text: NIGHTFALL, style: serif-bold, font_size: 84, color: "#fff3dc", position: [320, 160]}
  zoom:
    type: transform
    input: name
    scale: {keyframes: {0: 1.3, 1.2: 1}, easing: ease-out}
  focus:
    type: blur
    input: zoom
    sigma: [{keyframes: {0: 14, 0.9: 0}, easing: ease-out}, 0]
  titled:
    type: composite
    inputs: [dusk, focus]
    opacity: {expr: "smoothstep(0, 0.7, time)"}
  glow: {type: bloom, input: titled, threshold: 0.65, radius: 22, strength: {expr: 1.4 + 0.4 * sin(time * 3)}}
  credit:
    type: text
    input: glow
    text: a title made of nine nodes
    font_size: 20
    color: "#ffd9b0"
    position: {keyframes: {0.9: [320, 245], 1.7: [320, 225]}, easing: ease-out}
    opacity: {keyframes: {0.9: 0, 1.7: 1}}
  out: {type: write, input: credit, path: out/title.mp4}
tests:
  credit: {frames: [60]}
