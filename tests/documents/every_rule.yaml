name: Every rule
variables:
  zone: {column: postcode, groups: {North: [A1, A2], South: [B1]}, base: North, unknown: South}
  alarm: {levels: [None, Local, Central], base: None, missing: None}
  flood: {levels: [No, Yes], base: No}
  age: {bands: [0, 10, 25], closed: right, base: 10}
  amount: {range: [100, 1000], base: 200, below: flat, above: {extend: 3000}}
  floors: {range: [1, 9], base: 1, above: flat, missing: 2}
  loyal: {levels: [No, Yes], base: No}
coverages:
  fire:
    base_rate: 312.45
    tables:
      amount: {factors: {100: 0.625, 200: 1.000, 1000: 3.333}, each_additional: {per: 100, add: 0.2125}}
      zone:alarm: {North: {None: 1, Local: 1, Central: 1}, South: {None: 1, Local: 0.97, Central: 0.91}}
    steps: [{floor: 0.8, tables: [alarm, 'zone:alarm']}, {round: 2}, {minimum: 200}]
  flood cover:
    base_rate: 48.005
    when: {flood: Yes}
    tables:
      amount: {100: 0.80, 200: 1.00, 500: 1.45, 1000: 1.90}
      zone:alarm: {North: {None: 1, Local: 1, Central: 1}, South: {None: 1, Local: 1.02, Central: 1.04}}
      zone:age:loyal:
        North: {0: {No: 1, Yes: 1.01}, 10: {No: 1, Yes: 1.02}, 25: {No: 1.03, Yes: 1.04}}
        South: {0: {No: 1.05, Yes: 1.06}, 10: {No: 1.07, Yes: 1.08}, 25: {No: 1.09, Yes: 1.1}}
    steps: [{factor: 1.035}, {fee: 2.5}, {round: 2}]
tables:
  zone: {North: 1.000, South: 1.275}
  alarm: {None: 1.00, Local: 0.93, Central: 0.82}
  age: {0: 0.9, 10: 1.0, 25: 1.2}
  amount:floors: {100: {1: 1.000, 4: 1.050, 9: 1.125}, 200: {1: 1.000, 4: 1.075, 9: 1.200}, 1000: {1: 1.000, 4: 1.150, 9: 1.375}}
  loyal: {No: 1.00, Yes: 0.95}
steps: [{factor: loyal}, {round: 1}, {minimum: 250}, {fee: 12.75}]
documents:
  examples: [{postcode: B1, amount: 1250, floors: 3, flood: Yes, alarm: Central}, {amount: 150}]
