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
      # Each side's data comes from your default DVC remote: give this step its credentials.
      # If either side's was not pushed, the step fails and says so.
      - shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: forewarn review "$BASE" --fail-on-worse | tee -a "$GITHUB_STEP_SUMMARY"
