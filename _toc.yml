format: jb-book
root: chapters/introduction
parts:
  - caption: For teachers and students
    chapters:
      - file: chapters/course
  - caption: Scratch assays
    numbered: 1
    chapters:
      - file: chapters/lattice-model
      - file: chapters/adhesion
      - file: chapters/summary-statistics
      - file: chapters/abc-ideal
      - file: chapters/realisable-assay
      - file: chapters/design
      - file: chapters/planning
      - file: chapters/more-from-images
      - file: chapters/wells-that-differ
      - file: chapters/beyond-the-model
      - file: chapters/case-pc3
  - caption: Wounds and treatments
    numbered: 1
    chapters:
      - file: chapters/wound-widths
      - file: chapters/comparing-treatments
      - file: chapters/case-wounds
  - caption: Tumour spheroids
    numbered: 1
    chapters:
      - file: chapters/live-fraction
      - file: chapters/growth-equations
      - file: chapters/evidence
      - file: chapters/cohorts
      - file: chapters/shared-errors
      - file: chapters/cores
      - file: chapters/spheroid-treatments
      - file: chapters/case-spheroids
  - caption: How to
    chapters:
      - file: chapters/how-to/install
      - file: chapters/how-to/positions-from-images
      - file: chapters/how-to/read-positions
      - file: chapters/how-to/fit-a-scratch-assay
      - file: chapters/how-to/plan-an-experiment
      - file: chapters/how-to/read-wounds
      - file: chapters/how-to/fit-wounds
      - file: chapters/how-to/read-sizes
      - file: chapters/how-to/fit-spheroids
      - file: chapters/how-to/compare-groups
      - file: chapters/how-to/own-models
      - file: chapters/how-to/reports
      - file: chapters/how-to/cluster
  - caption: Reference
    chapters:
      - file: chapters/reference/command-line
      - file: chapters/reference/api
      - file: chapters/reference/examples
      - file: chapters/reference/formats
      - file: chapters/reference/limits
      - file: chapters/reference/speed
      - file: chapters/reference/papers
      - file: chapters/reference/glossary
      - file: chapters/reference/bibliography
