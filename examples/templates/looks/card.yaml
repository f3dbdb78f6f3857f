# A tinted card with a border and a logo, behind whatever it is given.
vars: {tint: "#444"}
nodes:
  words: {type: input}
  paper: {type: gradient, colors: ["${tint}", "#10141c"], start: [0%, 0%], end: [110%, 130%]}
  border: {type: shape, input: paper, margin: {expr: 0.05 * height}, radius: 4%, color: transparent, outline: 0.6%, outline_color: "#ffd75e"}
  logo: {type: read, path: ../logo.svg, size: x11%}
  marked: {type: composite, inputs: [border, logo], anchor: bottom-right, margin: {expr: 0.09 * height}}
  card: {type: composite, inputs: [marked, words]}
output: card
