# All that a plan can hold for one risk, under awkward names.

name: =Awkward <plan> & "co"
filing: {company: Example Mutual, state: WI, edition: 2027-07, new_business: 2027-07-01}

variables:
  class:
    column: Class code
    levels: ["01", "1", a, A, "0*", "=5+ years", "A:B", St. Mary's, 1-4, N/A, "<b>", "$500 #1", "{=1}", 'say "hi"', "~?"]
    labels: {"01": Padded, a: Lower case}
    base: a
  territory: {column: zip, mapping: zips.csv, unknown: A, missing: "1", base: "01"}
  walls: {column: Class_code, groups: {Frame: [F], Masonry: [JM, MNC]}, base: Masonry}
  share: {levels: [50%, "1,000", "2.50", "1000.5"], ordered: true, base: 50%, missing: "2.50"}
  use: {column: größe, levels: [Home, Farm, Other], unknown: Other, base: Home}
  value: {column: model, mapping: models.csv, range: [10000, 50000], base: 20000, above: flat, unknown: 30000}
  weight: {column: model, mapping: models.csv, bands: [0, 1500], closed: right, base: 0, unknown: 1000}
  score: {bands: [-inf, -0.5, 0, 0.25], closed: right, base: 0, missing: 0.1}
  age: {bands: [0, 10, 25], base: 10}
  young: {column: age, bands: [-inf, 3], base: 3}
  aoi: {range: [50000, 400000], base: 200000, below: flat, above: {extend: 900000}, description: The limit.}
  factor: {range: [0, 2.5], base: 1}
  wind: {levels: [Included, Limited, Excluded], base: Included}
  roof: {levels: [Tile, Metal], base: Tile}
  paid: {levels: [No, Yes], base: No}

coverages:
  fire:
    title: Fire and lightning
    base_rate: 100.5
    steps: [{factor: a/very long name of a table (that) starts alike 1}, {floor: 0.9, tables: [walls, a/very long name of a table (that) starts alike 1]}, {round: 2}]
  wind storm:
    base_rate: 262.5
    when: {wind: [Included, Limited], age: [0, 10]}
    steps: [{factor: 1.005}, {round: 0}, {minimum: 200}]

tables:
  class:
    {"01": 1.01, "1": 1.02, a: 1, A: 1.04, "0*": 1.05, "=5+ years": 1.06, "A:B": 1.07, St. Mary's: 1.08, 1-4: 1.09,
     N/A: 1.1, "<b>": 1.11, "$500 #1": 1.12, "{=1}": 1.13, 'say "hi"': 1.14, "~?": 1.15}
  territory: {"01": 1, "1": 1.25, a: 0.75, A: 1.5}
  walls: {Frame: 1.4, Masonry: 0.95}
  share: {50%: 1, "1,000": 1.0625, "2.50": 0.9, "1000.5": 0.8}
  use: {Home: 1, Farm: 1.3, Other: 1.7}
  value: {5000: 0.7, 20000: 1, 60000: 1.9}
  weight: {0: 1, 1500: 1.2}
  score: {-inf: 1.3, -0.5: 1.1, 0: 1, 0.25: 0.85}
  young: {-inf: 0.9, 3: 1}
  age:aoi:
    factors:
      0: {50000: 0.5, 200000: 0.9, 205000: 1.0, 400000: 1.5}
      10: {50000: 0.6, 200000: 1, 205000: 1.1, 400000: 1.7}
      25: {50000: 0.7, 200000: 2.837, 205000: 2.937, 400000: 3.1}
    each_additional: {per: 10000, add: {0: 0.015, 10: 0.025, 25: 0.035}}
  aoi:factor:
    coverages: fire
    factors: {50000: {0: 1, 1: 1, 2.5: 1.005}, 400000: {0: 0.9, 1: 1.1, 2.5: 1.35}}
  roof: {coverages: wind storm, factors: {Tile: 1, Metal: 0.7}}
  a/very long name of a table (that) starts alike 1: {by: paid, factors: {No: 1, Yes: 0.85}}
  a/very long name of a table (that) starts alike 2: {by: [paid, use], factors: {No: {Home: 1, Farm: 1, Other: 1.1}, Yes: {Home: 0.95, Farm: 0.9, Other: 1}}}

steps: [{factor: a/very long name of a table (that) starts alike 2}, {round: 2}, {minimum: 250}, {fee: 12.5}]
cap: {up: 15%}
