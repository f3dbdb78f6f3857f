# A personalised card for each row of a table, with its look in a sub-graph. To make them all:
#   crossframe render examples/templates/cards.yaml --each examples/templates/guests.csv
vars: {name: Łukasz, greeting: Welcome, table: 1, tint: "#1f6f8b"}
size: 1200x750
nodes:
  hello: {type: text, text: "${greeting}", style: serif-italic, font_size: 8%, position: [50%, 27%], shaping: true}
  who: {type: text, input: hello, text: "${name}", style: sans-bold, font_size: 18%, width: 76%, max_lines: 1}
  seat: {type: text, input: who, text: "Table ${table}", font_size: 5%, anchor: bottom, margin: 18%, box: "#0004", box_padding: 2.5%}
  card: {type: graph, file: looks/card.yaml, input: seat, vars: {tint: "${tint}"}}
  out: {type: write, input: card, path: "out/cards/${name}.png"}
tests:
  card: {frames: [0], set: {size: 320x200}, vars: {name: Marie-Bénédicte Anne, table: 12}}
