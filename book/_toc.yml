format: jb-book
root: index
parts:
  - caption: Start
    chapters:
      - file: start/who_spoke_when
  - caption: Foundations
    chapters:
      - file: foundations/scoring
      - file: foundations/features
      - file: foundations/gmms
  - caption: Two speakers
    chapters:
      - file: two_speakers/pca_in_two_dimensions
      - file: two_speakers/supervectors
      - file: two_speakers/intra_speaker_covariance
      - file: two_speakers/nap_and_fnap
      - file: two_speakers/llr
      - file: two_speakers/viterbi
      - file: two_speakers/bic
  - caption: Meetings
    chapters:
      - file: meetings/microphones
      - file: meetings/ehmm
      - file: meetings/factor_analysis
      - file: meetings/factor_analysis_for_meetings
  - caption: Beyond the papers
    chapters:
      - file: beyond/two_ideas
      - file: beyond/how_many
      - file: beyond/x_vectors
  - caption: Evaluation
    chapters:
      - file: evaluation/calls
      - file: evaluation/speaker_recognition
      - file: evaluation/meetings
      - file: evaluation/other_tools
      - file: evaluation/speed
      - file: evaluation/your_recording
  - caption: Reference
    chapters:
      - file: reference/notation
      - file: reference/notes
      - file: reference/paper_map
      - file: reference/python
      - file: reference/command_line
      - file: reference/data
      - file: reference/bibliography
