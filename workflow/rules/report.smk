rule gather_exclusions:
    input:
        study_data,
        features=lambda w: study(w).arrays("features", list(study(w).modalities)),
        analyses=analysis_results,
    output:
        exclusions=report("results/{study}/exclusions.csv", category="{study}"),
        all="results/{study}/cache/tables/exclusions.json",
    log:
        "results/{study}/logs/gather_exclusions.log",
    localrule: True
    conda:
        "../../envs/core.yaml"
    params:
        code=code("gather_exclusions.py"),
        names=lambda w: list(study(w).modalities.values()),
        planned=lambda w: study(w).planned_exclusions(),
        synthetic=is_synthetic,
    script:
        "../scripts/gather_exclusions.py"


rule study_provenance:
    input:
        study_data,
        report_tables,
        features=lambda w: [study(w).cache("features", key, "json") for key in study(w).modalities],
    output:
        "results/{study}/provenance.json",
    log:
        "results/{study}/logs/provenance.log",
    localrule: True
    conda:
        "../../envs/core.yaml"
    params:
        code=code("record_provenance.py"),
        settings=lambda w: study(w).spec,
        files=lambda w: [study(w).plan.subjects_file],
        versions=VERSIONS,
    script:
        "../scripts/record_provenance.py"


rule draw_study:
    input:
        report_tables,
    output:
        report(directory("results/{study}/figures"), patterns=["{name}.png"], category="{study}"),
    log:
        "results/{study}/logs/draw_study.log",
    conda:
        "../../envs/pages.yaml"
    resources:
        mem_mb=memory(input_factor=10),
        runtime=minutes(),
    params:
        code=code("draw_study.py"),
        synthetic=is_synthetic,
    script:
        "../scripts/draw_study.py"


rule write_report:
    input:
        tables=report_tables,
        figures="results/{study}/figures",
        provenance="results/{study}/provenance.json",
    output:
        report("results/{study}/report.html", category="{study}"),
    log:
        "results/{study}/logs/write_report.log",
    localrule: True
    conda:
        "../../envs/pages.yaml"
    params:
        code=code("write_report.py"),
        templates=templates("report"),
    script:
        "../scripts/write_report.py"
