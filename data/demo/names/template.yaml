# Where the guards find people's names on these documents. See docs/guards.md.
# A box is [left, top, right, bottom], as shares of the image's width and height.
invoice:
  buyer: {after: 買受人, box: [0.306, 0.344, 0.506, 0.482]}
  issuer: {after: 開票人, box: [0.306, 0.799, 0.506, 0.938]}
contract:
  party_a: {after: 甲方, box: [0.244, 0.192, 0.444, 0.33]}
  party_b: {after: 乙方, box: [0.244, 0.344, 0.444, 0.482]}
certificate:
  holder: {after: 茲證明, before: 現任職於, box: [0.05, 0.192, 0.72, 0.33]}
  signer: {after: 負責人, box: [0.306, 0.647, 0.506, 0.786]}
