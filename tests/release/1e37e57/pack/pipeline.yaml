size: 8x4
nodes:
  ramp: {type: ramp}
  late: {type: late, input: ramp}
  offset: {type: offset, input: late, by: 3}
  flip: {type: flip, input: offset}
  peaks: {type: peaks, inputs: [flip, ramp], path: peaks.csv}
