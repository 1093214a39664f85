# Copy to .github/workflows/review.yml in your project.
name: review
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # requirements.txt must name a forewarn that the runner can reach, such as a git URL.
      - run: pip install --requirement requirements.txt
      # Raw data that DVC tracks comes from your remote. Data in git needs nothing.
      - run: if [ -f data/raw.dvc ]; then dvc pull data/raw.dvc; fi
      - shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: forewarn review "$BASE" --fail-on-worse | tee -a "$GITHUB_STEP_SUMMARY"
