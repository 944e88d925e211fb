# The plan in force: a base rate and hand-set tables, with no interactions.

name: Commercial Building, 2024 edition

variables:
  occupancy:
    title: Occupancy class
    levels: [1, 2, 3, 4]
    labels: {1: Office, 2: Retail, 3: Restaurant, 4: Warehouse}
  sprinklered: {title: Sprinklers, levels: [No, Yes]}
  aoi: {title: Amount of insurance, range: [50000, 2000000], above: {extend: 5000000}}
  walls: {title: Construction, column: construction, groups: {Frame: [F], Masonry: [JM, MNC], Fire resistive: [FR]}}
  age: {title: Building age, column: building_age, bands: [0, 10, 25, 50]}
  territory: {base: 3}
  deductible:

base_rate: 690

tables:
  occupancy: {1: 1.00, 2: 1.22, 3: 1.82, 4: 1.48}
  sprinklered: {No: 1.00, Yes: 0.70}
  aoi:
    factors: {50000: 0.42, 100000: 0.64, 200000: 1.00, 300000: 1.30, 500000: 1.80, 1000000: 2.81, 2000000: 4.37}
    each_additional: {per: 100000, add: 0.12}
  walls: {Frame: 1.40, Masonry: 1.00, Fire resistive: 0.72}
  age: {0: 0.90, 10: 1.00, 25: 1.10, 50: 1.18}
  territory: {1: 1.25, 2: 1.12, 3: 1.00, 4: 0.95, 5: 0.88, 6: 1.08, 7: 1.10}
  deductible: {500: 1.08, 1000: 1.00, 2500: 0.87, 5000: 0.78}

steps: [{round: 0}, {minimum: 350}, {fee: 25}]
