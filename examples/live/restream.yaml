# A stream with a badge and a caption over it, sent on with its sound, and recorded.
#   crossframe render examples/live/restream.yaml --var from=rtsp://127.0.0.1:8554/cam --var to=rtmp://127.0.0.1/live/show
# Without --var, a clip stands in for the stream, and `ffplay udp://127.0.0.1:5000` plays the result.
live: true
vars: {from: ../edits/media/hills.mp4, to: "udp://127.0.0.1:5000", title: From the hills}
nodes:
  stream: {type: read, path: "${from}", reconnect: true}
  badge:
    type: text
    input: stream
    text: LIVE
    font_size: 7%
    anchor: top-right
    margin: 5%
    box: "#d02020"
  caption: {type: text, input: badge, text: "${title}", font_size: 7%, anchor: bottom-left, margin: 5%, box: true}
  send: {type: write, input: caption, path: "${to}", bitrate: 4M}
  keep: {type: write, input: caption, path: ../out/restream.mp4}
tests:
  caption: {frames: [10], set: {stream.size: 320x180}}
