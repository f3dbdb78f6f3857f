output: grade
nodes:
  picture: {type: input}
  grade: {type: adjust, input: picture, contrast: 1.2}
