# Copy this job into .gitlab-ci.yml. Set the variable SEAMCHECK_WHEEL to what pip should install: the path or the
# address of a seamcheck-cli wheel, or `seamcheck-cli==VERSION` where your package index has it.
seamcheck:
  image: python:3.13
  variables:
    # The ratchet needs the base of the merge request, and the trend needs the ledger's history.
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - pip install --quiet "${SEAMCHECK_WHEEL:?set it to a seamcheck-cli wheel}"
  script:
    - |
      # Status 1 from these means findings, on which the ratchet has the last word. Status 2 stops the job.
      seamcheck check --format gitlab > seamcheck-quality.json || [ $? = 1 ] || exit 2
      seamcheck check --format junit > seamcheck-junit.xml || [ $? = 1 ] || exit 2
      if [ -n "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}" ]; then
        seamcheck diff || [ $? = 1 ] || exit 2
      fi
    - seamcheck report --out seamcheck-report.html --repository "$CI_PROJECT_URL/-/blob/{commit}/{path}#L{line}" --title "$CI_PROJECT_PATH"
    - seamcheck ratchet
  artifacts:
    when: always
    expose_as: Seam report
    paths: [seamcheck-report.html]
    reports:
      codequality: seamcheck-quality.json
      junit: seamcheck-junit.xml
