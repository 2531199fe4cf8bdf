# comment
a: &base {b: [1, 0x1f, -2.5e3, yes, ~], 'c': "d\té"}
e:
  <<: *base
  f: |
    text
      more
  g: >-
    folded
  ? h
  : !!str 12:30
---
- - []
  - {}
...
