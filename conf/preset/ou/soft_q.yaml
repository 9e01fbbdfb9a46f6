# @package algo
defaults: [/preset/ou/q@_here_, _self_]
dueling: true
temperature: 0.2
