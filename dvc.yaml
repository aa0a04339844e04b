# Each stage asks Snakemake for its targets. Outputs persist, so only the jobs that changed run.
# A stage also names all that the stages before it read, so that `dvc repro --dry` is right.
# After a run, each `params` names the sections of params.yaml that the stage rests on.
stages:
  decode:
    cmd: snakemake all_chains all_decode all_rollouts all_score
    params: [runs, decode]
    deps: [workflow/inputs/decode]
    outs:
      - results/chains: {persist: true}
      - results/logits: {persist: true}
      - results/rollouts: {persist: true}
      - results/scores: {persist: true}

  check:
    cmd: snakemake all_traces all_check
    params: [runs, decode]
    deps:
      - workflow/inputs/decode
      - workflow/inputs/check
      - results/logits
      - results/rollouts
      - results/scores
    outs:
      - results/traces: {persist: true}
      - results/checks: {persist: true}

  localize:
    cmd: snakemake all_localize
    params: [runs, decode, analysis]
    deps:
      - workflow/inputs/decode
      - workflow/inputs/check
      - workflow/inputs/localize
      - results/logits
      - results/rollouts
      - results/scores
      - results/checks
    outs:
      - results/means: {persist: true}
      - results/residuals: {persist: true}
      - results/localization: {persist: true}

  report:
    cmd: snakemake all_report
    params: [runs, decode, analysis, repair]
    deps:
      - workflow/inputs/decode
      - workflow/inputs/check
      - workflow/inputs/localize
      - workflow/inputs/report
      - results/logits
      - results/rollouts
      - results/scores
      - results/checks
      - results/localization
    outs:
      - results/redone: {persist: true}
      - results/repair: {persist: true}
      - results/figures: {persist: true}
      - results/report: {persist: true}
      - reports/report.html: {persist: true}
      - reports/figures: {persist: true, cache: false}
      - reports/plots: {persist: true, cache: false}
      - reports/report.md: {persist: true, cache: false}
      - reports/metrics.json: {persist: true, cache: false}
      - reports/comparison.csv: {persist: true, cache: false}
      - reports/comparison.svg: {persist: true, cache: false}
      - reports/comparison.pdf: {persist: true, cache: false}
      - reports/methods.csv: {persist: true, cache: false}
      - reports/methods.tex: {persist: true, cache: false}
      - reports/methods.svg: {persist: true, cache: false}
      - reports/methods.pdf: {persist: true, cache: false}
    metrics:
      - reports/summary.json: {persist: true, cache: false}

plots:
  - reports/plots/trend: {x: step, y: mean, title: Mean of analysis.signal by position}
  - reports/plots/dip: {x: offset, y: residual, title: Mean residual around the first slip}
  - reports/plots/localization:
      {template: bar_horizontal, x: found, y: method, title: First slip found}
