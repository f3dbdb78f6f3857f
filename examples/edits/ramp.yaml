# A speed ramp: a clip with sound slows to a fifth, stops, rewinds and plays on, while its pitch stays.
nodes:
  clip: {type: read, path: media/shoal.mp4}
  song: {type: read, path: media/song.m4a}
  scored: {type: sound, inputs: [clip, song]}
  stamped: {type: text, input: scored, text: {template: "{time:.1f} s"}}
  ramp:
    type: retime
    input: stamped
    blend: true
    time:  # the clip's time at each moment
      keyframes:
        - {time: 0, value: 0}
        - {time: 0.8, value: 0.8}
        - {time: 3.3, value: 1.3}
        - {time: 3.8, value: 1.3, easing: ease-in-out}
        - {time: 4.4, value: 0.5}
        - {time: 6.4, value: 2.5}
  out: {type: write, input: ramp, path: out/ramp.mp4}
tests:
  ramp: {frames: [61]}
