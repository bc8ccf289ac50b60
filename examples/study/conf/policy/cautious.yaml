# As quick, but it leaves its base's column only on stronger evidence.
defaults: [quick, _self_]

switch: {confidence: 0.95}
