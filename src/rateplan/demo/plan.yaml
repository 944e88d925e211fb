# A rate revision for a commercial building book. The company and all of the data are made up.
# Edit anything here, then run:  rateplan build plan.yaml -o out

name: Commercial Building
filing:
  company: Example Mutual
  state: WI
  program: Commercial Property
  edition: 2027-07
  new_business: 2027-07-01
  renewals: 2027-08-15
  indicated_change: 7.2%

data:
  file: experience.csv
  exposure: earned_years
  period: year
  holdout: sample == "test"

variables:
  occupancy:
    title: Occupancy class
    description: The use of the largest part of the building's floor area.
    levels: [1, 2, 3, 4]
    labels: {1: Office, 2: Retail, 3: Restaurant, 4: Warehouse}
    base: 1
  sprinklered:
    title: Sprinklers
    description: Whether an automatic sprinkler system protects the whole building.
    levels: [No, Yes]
    base: No
  aoi:
    title: Amount of insurance
    description: The building limit, in dollars.
    range: [50000, 2000000]
    base: 200000
    above: {extend: 5000000}
  walls:
    title: Construction
    description: The construction of the exterior walls.
    column: construction
    groups: {Frame: [F], Masonry: [JM, MNC], Fire resistive: [FR]}
    base: Masonry
  age:
    title: Building age
    description: Whole years since the building was completed.
    column: building_age
    bands: [0, 10, 25, 50]
    base: 10
  territory:                    # with no levels listed, they come from the data
    description: The rating territory of the building's address.
    base: 3
  deductible:
    description: The deductible for each loss, in dollars.
    base: 1000
  year: {rated: false, base: 2026}   # a control: fitted, then held at its base

tables:                         # set by hand
  deductible: {500: 1.08, 1000: 1.00, 2500: 0.87, 5000: 0.78}

models:                         # models multiply
  frequency:
    family: poisson
    response: claim_count
    formula: occupancy * sprinklered + sprinklered * log(aoi) + walls + age + territory + year
    offset: [deductible]
  severity:
    family: gamma
    response: claim_amount
    per: claim_count
    formula: occupancy + log(aoi) + walls + year

selections:
  - {table: territory, set: {7: 1.10}, reason: Thin data; the current factor is kept until there is more.}

steps: [{round: 0}, {minimum: 350}, {fee: 25}]

book: {file: inforce.csv, policy: policy_id}
current: current.yaml
target: {change: 5%}
cap: {up: 15%, down: 10%}

prose:
  data: Five accident years of building experience, 2022 to 2026, valued at year end. The data is synthetic.
  variables:
    occupancy: Cooking and stock raise the chance of a fire and its cost.
    sprinklered: Sprinklers stop fires early, most of all in large buildings with open retail floors.
    aoi: Larger buildings have more claims, and larger ones.
