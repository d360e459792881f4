Task: Why is the sky blue?
Replies:
  answer:
    - Air scatters sunlight.
    - Blue light has a short wavelength.
    - Short waves are scattered most.
    - Air scatters short waves most, and blue light is one of them.     # the merge
Expect: ["Air scatters short waves most, and blue light is one of them."]
